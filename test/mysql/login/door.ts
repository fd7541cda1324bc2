import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import type { Config } from '../../../src/config/config.js';
import { asSqlError } from '../../../src/errors.js';
import type { ClientLogin, Identity } from '../../../src/mysql/login/client-login.js';
import { Listener } from '../../../src/mysql/login/listener.js';
import { Command } from '../../../src/mysql/protocol/codes.js';
import { okPayload } from '../../../src/mysql/protocol/endings.js';
import { errorPayload } from '../../../src/mysql/protocol/errors.js';
import { packets } from '../../../src/mysql/protocol/fields.js';
import type { ServerLink } from '../../../src/mysql/server-link.js';
import { Exchange } from '../../../src/wire/exchange.js';
import type { Seats } from '../../../src/wire/seats.js';
import { configOf, type Properties, URL_PROPERTY } from '../../login/door.js';
import type { Login } from '../../support/endpoint.js';
import { MysqlEndpoint } from '../../support/mysql-endpoint.js';

export { URL_PROPERTY };

const ERROR_LEVEL = 50;

interface Seen {
  readonly logins: ClientLogin[];
  readonly identities: Identity[];
  readonly links: ServerLink[];
  log: { level: number; msg: string; reason?: string }[];
}

/** The listener on its own. A client gets a server connection to itself when it sends its first command. */
export class Door extends MysqlEndpoint {
  constructor(
    readonly listener: Listener,
    login: Login,
    readonly seen: Seen,
    readonly reload: (changes?: Properties) => Promise<void>,
  ) {
    super(listener.port, login);
  }

  get identity(): Identity {
    return this.seen.identities.at(-1) as Identity;
  }

  /** Why the latest login was refused, where its client was not told. */
  get reason(): string | undefined {
    return this.seen.log.findLast(({ msg }) => msg.startsWith('login refused'))?.reason;
  }

  /** The errors logged since the last call. A test that provokes one takes it with this. */
  takeErrors(): string[] {
    const taken = this.seen.log.filter(({ level }) => level >= ERROR_LEVEL);
    this.seen.log = this.seen.log.filter((line) => !taken.includes(line));
    return taken.map(({ msg }) => msg);
  }
}

async function relay(login: ClientLogin, config: () => Config, seen: Seen): Promise<void> {
  const { socket } = login;
  let { identity } = login;
  let link: ServerLink | undefined;
  let sequence = 0;
  socket.unshift(login.unread);
  const exchange = new Exchange(socket);
  const send = (payload: Buffer) => exchange.send(packets(payload, sequence++));
  const next = async () => {
    const header = await exchange.take(4);
    sequence = header.readUInt8(3) + 1;
    return exchange.take(header.readUIntLE(0, 3));
  };
  try {
    for (let payload = await next(); payload[0] !== Command.Quit; payload = await next()) {
      if (payload[0] === Command.ChangeUser) {
        identity = await login.changeUser(payload, { send, next });
        seen.identities.push(identity);
        link?.stream.destroy();
        link = undefined;
        send(okPayload(identity.server.status));
        continue;
      }
      if (!link) {
        link = await identity.connect(config().warehouses.get(identity.warehouse).backend);
        seen.links.push(link);
        link.stream.on('data', (chunk) => exchange.send(chunk)).resume();
      }
      link.stream.write(packets(payload, 0));
    }
  } catch (error) {
    send(errorPayload(asSqlError(error)));
  }
  link?.stream.end(packets(Buffer.of(Command.Quit), 0));
  socket.destroySoon();
}

/** Closes when the test ends, and fails it if an error was logged. */
export async function openDoor(server: MysqlEndpoint, properties: Properties = {}, seats?: Seats): Promise<Door> {
  const base = { 'mysql-port': 0, [URL_PROPERTY]: server.url(), ...properties };
  let config = configOf(base);
  let pid = 0;
  const seen: Seen = { logins: [], identities: [], links: [], log: [] };
  const listener = await Listener.start({
    config: () => config,
    log: pino({ level: 'debug' }, { write: (line) => seen.log.push(JSON.parse(line)) }),
    seats,
    nextPid: () => ++pid,
    defaultWarehouse: () => 'init_warehouse',
    onLogin(login) {
      seen.logins.push(login);
      seen.identities.push(login.identity);
      void relay(login, () => config, seen);
    },
  });
  onTestFinished(async () => {
    await listener.close();
    for (const { socket } of seen.logins) socket.destroy();
    expect(seen.log.filter(({ level }) => level >= ERROR_LEVEL)).toEqual([]);
  });
  return new Door(listener, server.login, seen, async (changes) => {
    const next = configOf({ ...base, ...changes });
    const apply = await listener.prepareReload(next);
    config = next;
    apply();
  });
}
