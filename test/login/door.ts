import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import type { Config } from '../../src/config/config.js';
import { loadConfig } from '../../src/config/load.js';
import { asSqlError } from '../../src/errors.js';
import type { ClientLogin } from '../../src/postgres/login/client-login.js';
import { Listener } from '../../src/postgres/login/listener.js';
import { errorResponse } from '../../src/postgres/protocol/backend.js';
import { Endpoint, type Login } from '../support/endpoint.js';
import { message } from '../support/messages.js';
import { scratch } from '../support/scratch.js';

export type Properties = Readonly<Record<string, string | number | boolean>>;

export const URL_PROPERTY = 'warehouse.init_warehouse.url';
const ERROR_LEVEL = 50;
const dataDirs = scratch().dir;
let doors = 0;

export function configOf(properties: Properties): Config {
  const all = Object.entries({ port: 0, 'data-dir': dataDirs, ...properties });
  return loadConfig({ overrides: all.map(([name, value]) => [name, String(value)]) }).config;
}

/** The listener on its own. With no pool behind it, each client it admits gets a server connection to itself. */
export class Door extends Endpoint {
  constructor(
    readonly listener: Listener,
    login: Login,
    readonly seen: Seen,
    readonly reload: (changes?: Properties) => Promise<void>,
  ) {
    super(listener.port, login);
  }

  /** The messages logged at a level since the last call. A test that provokes an error takes it with this. */
  takeLog(level: 'warn' | 'error'): string[] {
    const taken = this.seen.log.filter((line) => pino.levels.labels[line.level] === level);
    this.seen.log = this.seen.log.filter((line) => !taken.includes(line));
    return taken.map(({ msg }) => msg);
  }
}

interface Seen {
  readonly logins: ClientLogin[];
  readonly cancels: [pid: number, secret: number][];
  log: { level: number; msg: string }[];
}

async function relay({ socket, unread, connect, warehouse }: ClientLogin, { warehouses }: Config): Promise<void> {
  const stream = (await connect?.(warehouses.get(warehouse).backend))?.stream;
  socket.write(message('Z', Buffer.from('I')));
  if (!stream) return void socket.resume();
  stream.write(unread);
  socket.on('close', () => stream.destroy());
  socket.pipe(stream).pipe(socket);
}

/** Closes when the test ends, and fails it if an error was logged. Without a server, the warehouse is embedded. */
export async function openDoor(server: Endpoint | undefined, properties: Properties = {}): Promise<Door> {
  const base = {
    'data-dir': join(dataDirs, `${++doors}`),
    ...(server && { [URL_PROPERTY]: server.url() }),
    ...properties,
  };
  let config = configOf(base);
  const seen: Seen = { logins: [], cancels: [], log: [] };
  const listener = await Listener.start({
    config: () => config,
    log: pino({ level: 'debug' }, { write: (line) => seen.log.push(JSON.parse(line)) }),
    defaultWarehouse: () => 'init_warehouse',
    onLogin(login) {
      seen.logins.push(login);
      relay(login, config).catch((error) => login.socket.end(errorResponse(asSqlError(error), 'FATAL')).resume());
    },
    onCancel: async (pid, secret) => void seen.cancels.push([pid, secret]),
  });
  onTestFinished(async () => {
    await listener.close();
    for (const { socket } of seen.logins) socket.destroy();
    expect(seen.log.filter(({ level }) => level >= ERROR_LEVEL)).toEqual([]);
  });
  const login = server?.login ?? { user: 'sluice', password: listener.embeddedPassword ?? '', database: 'sluice' };
  return new Door(listener, login, seen, async (changes) => {
    const next = configOf({ ...base, ...changes });
    const apply = await listener.prepareReload(next);
    config = next;
    apply();
  });
}
