import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pino } from 'pino';
import { afterAll, beforeAll } from 'vitest';
import type { Config } from '../../src/config/config.js';
import { DuckDbEngine } from '../../src/engines/duckdb/engine.js';
import { asSqlError } from '../../src/errors.js';
import { serveEngine } from '../../src/postgres/adapter/serve-engine.js';
import * as backend from '../../src/postgres/protocol/backend.js';
import type { ServerLink } from '../../src/postgres/server-link.js';
import { Endpoint } from '../support/endpoint.js';
import { int32, message } from '../support/messages.js';
import { locate, POSTGRES } from '../support/programs.js';
import { scratch } from '../support/scratch.js';
import { type Startup, WireClient } from '../support/wire-client.js';

export const run = promisify(execFile);

export function openEngine(dataDir: string, allowedDirectories: string[] = [], name = 'sluice.duckdb') {
  const config = { dataDir, embedded: { allowedDirectories }, engine: {}, warehouses: new Map() } as unknown as Config;
  return DuckDbEngine.open({ file: join(dataDir, name), config: () => config, log: pino({ level: 'silent' }) });
}

/** The adapter behind a loopback port that lets everybody in, for the length of a test file. */
export function useEmbedded() {
  const { dir, remove } = scratch();
  const links = new Map<number, ServerLink>();
  const server = createServer((socket) => socket.on('error', () => {}).once('data', (data) => logIn(socket, data)));
  const embedded = {
    dataDir: join(dir, 'data'),
    files: join(dir, 'files'),
    engine: undefined as unknown as DuckDbEngine,
    endpoint: undefined as unknown as Endpoint,
    links,
    connect: (startup?: Startup) => WireClient.connect(embedded.endpoint, startup),
    async program(name: string, ...args: string[]) {
      const url = `${embedded.endpoint.url()}?sslmode=disable&gssencmode=disable`;
      return (await run(join(locate(POSTGRES), name), [...args, url])).stdout;
    },
    psql: (...commands: string[]) =>
      embedded.program('psql', '-XAq', '-v', 'ON_ERROR_STOP=1', ...commands.flatMap((command) => ['-c', command])),
  };

  async function logIn(socket: Socket, packet: Buffer) {
    if (packet.readInt32BE(4) === 80877102) {
      await links.get(packet.readInt32BE(8))?.cancel();
      socket.end();
      return;
    }
    const pairs = packet.toString('utf8', 8).matchAll(/([^\0]+)\0([^\0]*)\0/g);
    const { user, database, ...rest } = Object.fromEntries([...pairs].map(([, k, v]) => [k.toLowerCase(), v]));
    try {
      const link = serveEngine(
        await embedded.engine.connect({ user, database, settings: new Map(Object.entries(rest)) }),
      );
      links.set(link.pid, link);
      const statuses = [...link.parameters].map(([name, value]) => backend.parameterStatus(name, value));
      const ready = [backend.backendKeyData(link.pid, 0), backend.readyForQuery(0x49)];
      socket.setNoDelay().write(Buffer.concat([message('R', int32(0)), ...statuses, ...ready]));
      socket.pipe(link.stream).pipe(socket);
      socket.on('close', () => link.stream.destroy());
      link.stream.on('error', () => {}).on('close', () => socket.destroy());
    } catch (error) {
      socket.end(backend.errorResponse(asSqlError(error), 'FATAL'));
    }
  }

  beforeAll(async () => {
    mkdirSync(embedded.files);
    embedded.engine = await openEngine(embedded.dataDir, [embedded.files]);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const login = { user: 'ada', password: 'unused', database: 'sluice' };
    embedded.endpoint = new Endpoint((server.address() as AddressInfo).port, login);
  });
  afterAll(async () => {
    for (const link of links.values()) link.stream.destroy();
    server.close();
    await embedded.engine.close();
    await remove();
  });
  return embedded;
}
