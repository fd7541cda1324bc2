import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll } from 'vitest';
import { Endpoint } from '../support/endpoint.js';
import { EMBEDDED_LOGIN, type Gateway, type GatewayOptions, startGateway } from '../support/gateway.js';
import { locate, POSTGRES } from '../support/programs.js';
import { runProgram } from '../support/run-program.js';
import { scratch } from '../support/scratch.js';
import { trinoCluster } from '../support/trino.js';
import { eventually } from '../support/wait.js';
import { type Startup, WireClient } from '../support/wire-client.js';

export const ALICE = { user: 'alice', password: 'her-gateway-secret' };

/** It never ends by itself, and has no rows before that. */
export const ENDLESS = 'SELECT sum(orderkey) FROM tpch.sf100000.orders';

/** A gateway in front of the cluster, for the length of a test file. */
export function useTrinoGateway(set: () => GatewayOptions['set'] = () => ({})) {
  const { dir, remove } = scratch();
  const clients: WireClient[] = [];
  const stage = {
    gateway: undefined as unknown as Gateway,
    endpoint: undefined as unknown as Endpoint,
    async connect(startup?: Startup): Promise<WireClient> {
      const client = await WireClient.connect(stage.endpoint, startup);
      clients.push(client);
      return client;
    },
    psql: (...args: string[]): Promise<string> =>
      runProgram(join(locate(POSTGRES), 'psql'), ['-XAq', '-v', 'ON_ERROR_STOP=1', ...args, stage.endpoint.url()]),
  };
  beforeAll(async () => {
    writeFileSync(join(dir, 'users.txt'), `"${ALICE.user}" "${ALICE.password}"\n`);
    stage.gateway = await startGateway({
      set: {
        'warehouse.init_warehouse.url': trinoCluster().url(),
        'auth.users-file': join(dir, 'users.txt'),
        'query-log.min-duration': '0ms',
        ...set(),
      },
    });
    stage.endpoint = new Endpoint(stage.gateway.port, { ...EMBEDDED_LOGIN, database: 'tpch' });
  });
  afterEach(() => {
    for (const client of clients.splice(0)) client.socket.destroy();
  });
  afterAll(async () => {
    await stage.gateway.stop();
    await remove();
  });
  return stage;
}

export interface QueryReport {
  readonly queryId: string;
  readonly query: string;
  readonly state: string;
  readonly session: { readonly user: string; readonly source?: string; readonly principal?: string };
}

/** A text that no earlier run of the tests has sent. */
export function marked(sql: string): string {
  return `${sql} /* ${crypto.randomUUID()} */`;
}

export async function reportsOf(sql: string): Promise<QueryReport[]> {
  return (await trinoCluster().ask<QueryReport[]>('/v1/query')).filter(({ query }) => query.includes(sql));
}

export async function statesOf(sql: string): Promise<string[]> {
  return (await reportsOf(sql)).map(({ state }) => state).sort();
}

export function runs(sql: string): Promise<void> {
  return eventually(() => statesOf(sql), ['RUNNING']);
}
