import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Endpoint } from '../test/support/endpoint.js';
import { MysqlEndpoint } from '../test/support/mysql-endpoint.js';
import { freePort } from '../test/support/ports.js';
import type { Postgres } from '../test/support/postgres.js';
import { findOrInstall, onPath, type Program, unprivileged } from '../test/support/programs.js';
import { startDaemon } from './daemon.js';
import { APPLICATION } from './database.js';
import { serve } from './gateway.js';

export const POOL_SIZE = 20;
/** Sluice's queue for all of the application's statements. */
export const QUEUE = 'bench_queue';

/** One way for a client to reach the database. */
export interface Side {
  readonly endpoint: Endpoint;
  /** The process in between, if there is one. */
  readonly pid?: number;
  stop(): Promise<void>;
}

export const PGBOUNCER: Program = {
  name: 'pgbouncer',
  debian: ['pgbouncer'],
  conda: ['pgbouncer'],
  find: (condaBin) => [...onPath('pgbouncer'), '/usr/sbin/pgbouncer', join(condaBin, 'pgbouncer')].find(existsSync),
};

export const SIDES = {
  Sluice: startSluice,
  PgBouncer: startPgBouncer,
  direct: async (postgres: Postgres): Promise<Side> => ({ endpoint: postgres, stop: async () => {} }),
};

export type SideName = keyof typeof SIDES;

export async function startSluice(
  server: Endpoint | MysqlEndpoint,
  profileDir?: string,
  settings: readonly string[] = [],
): Promise<Side & { readonly consoleUrl: string }> {
  const isMysql = server instanceof MysqlEndpoint;
  const endpoint = new (isMysql ? MysqlEndpoint : Endpoint)(await freePort(), server.login);
  const flags = [
    ...['--backend', `${server.url()}?sslmode=disable`],
    ...(isMysql ? ['--port', '0', '--mysql-port'] : ['--port']),
    String(endpoint.port),
    ...[`warehouse.init_warehouse.pool-size=${POOL_SIZE}`, ...settings].flatMap((setting) => ['--set', setting]),
  ];
  const daemon = await serve(flags, profileDir);
  // The queue has no limit, so that on every side it is the pool that limits concurrency.
  await endpoint.query(`CALL hg_create_query_queue('${QUEUE}')`);
  await endpoint.query(`CALL hg_create_classifier('${QUEUE}', 'bench_user')`);
  await endpoint.query(
    `CALL hg_set_classifier_rule_condition_value('${QUEUE}', 'bench_user', 'user_name', '${APPLICATION.user}')`,
  );
  return { endpoint, ...daemon };
}

export async function startPgBouncer(postgres: Postgres): Promise<Side> {
  const endpoint = new Endpoint(await freePort(), APPLICATION);
  const [account] = await postgres.query('SELECT rolpassword FROM pg_authid WHERE rolname = $1', [APPLICATION.user]);
  const settings = [
    '[databases]',
    `${APPLICATION.database} = host=${postgres.host} port=${postgres.port}`,
    '[pgbouncer]',
    `listen_addr = ${endpoint.host}`,
    `listen_port = ${endpoint.port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    'auth_file = userlist.txt',
    'pool_mode = transaction',
    `default_pool_size = ${POOL_SIZE}`,
    'max_client_conn = 400',
    'server_tls_sslmode = disable',
  ];
  const daemon = await startDaemon({
    command: findOrInstall(PGBOUNCER),
    user: unprivileged(),
    args(dir): string[] {
      writeFileSync(join(dir, 'pgbouncer.ini'), `${settings.join('\n')}\n`);
      writeFileSync(join(dir, 'userlist.txt'), `"${APPLICATION.user}" "${account?.rolpassword}"\n`);
      chmodSync(dir, 0o755);
      return ['pgbouncer.ini'];
    },
    isUp: async () => (await endpoint.query('SELECT 1')).length === 1,
  });
  return { endpoint, ...daemon };
}
