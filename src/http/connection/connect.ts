import type { Socket } from 'node:net';
import type { ClientActivity } from '../../catalog/activity.js';
import type { Backend } from '../../config/config.js';
import { GatewayError, SqlError } from '../../errors.js';
import type { Asker } from '../../gateway/explain.js';
import type { Gateway } from '../../gateway/gateway.js';
import { deadline } from '../../wire/deadline.js';
import { ignoreError } from '../../wire/exchange.js';
import type { Driver, StartDriver } from './driver.js';
import { LocalSocket } from './local-socket.js';

// An HTTP user logs in as any SQL client does: a stock driver speaks to the real listener, from inside the process.
// So there is no second set of login rules, and no second way for a statement to reach a server.

export interface Credentials {
  readonly user: string;
  readonly password: string;
  readonly warehouse: string;
  /** Empty for none, on MySQL. */
  readonly database: string;
}

/** Where an HTTP request comes from. */
export interface Origin {
  readonly address: string;
  readonly encrypted: boolean;
}

export interface Account {
  readonly user: string;
  readonly warehouse: string;
  readonly database: string;
  readonly engine: Backend['kind'];
  readonly isAdmin: boolean;
  /** Changes with the account's password and rights. Undefined if its server could not be asked. */
  readonly fingerprint: string | undefined;
}

export interface Connection {
  readonly session: ClientActivity & Asker;
  readonly driver: Driver;
  /** The driver's end. Destroying it cancels what runs. */
  readonly socket: LocalSocket;
}

interface Admitted {
  readonly account: Account;
  begin(): Connection['session'];
}

/** Rejects with the login's refusal. It starts no session, so it needs no server connection of a pool. */
export async function verify(gateway: Gateway, credentials: Credentials, origin: Origin): Promise<Account> {
  const { account, socket } = await logIn(gateway, credentials, origin);
  socket.destroy();
  return account;
}

export async function connect(gateway: Gateway, credentials: Credentials, origin: Origin): Promise<Connection> {
  const { begin, driver, socket } = await logIn(gateway, credentials, origin);
  try {
    const session = begin();
    await driver.ready;
    return { session, driver, socket };
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function logIn(
  gateway: Gateway,
  { user, password, warehouse, database }: Credentials,
  { address, encrypted }: Origin,
): Promise<Admitted & Omit<Connection, 'session'>> {
  const config = gateway.config();
  const engine = config.warehouses.get(warehouse)?.backend.kind;
  if (!engine) throw new GatewayError('no-such-object', `warehouse "${warehouse}" does not exist`);
  const start: StartDriver =
    engine === 'mysql'
      ? (await import('./mysql-driver.js')).startMysql
      : (await import('./postgres-driver.js')).startPostgres;
  const [socket, inner] = LocalSocket.pair(encrypted);
  const driver = start(socket, { user, password, database: `${database}@${warehouse}` });
  driver.ready.catch(ignoreError);
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<never>((_, reject) => {
    timer = deadline(config.loginTimeoutMs, () => reject(new SqlError('57014', 'the login took too long')));
  });
  try {
    const admitted = await Promise.race([admit(gateway, engine, inner as unknown as Socket, address), expired]);
    return { ...admitted, driver, socket };
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function admit(gateway: Gateway, engine: Account['engine'], socket: Socket, address: string): Promise<Admitted> {
  if (engine === 'mysql' && gateway.mysqlListener) {
    const login = await gateway.mysqlListener.logInLocal(socket, address);
    return {
      account: accountOf(login.identity, engine),
      begin: (): Connection['session'] => gateway.admitMysql(login),
    };
  }
  const login = await gateway.listener.logInLocal(socket, address);
  return { account: accountOf(login, engine), begin: (): Connection['session'] => gateway.admit(login) };
}

function accountOf(login: Omit<Account, 'engine'> & { isUnconfirmed?: boolean }, engine: Account['engine']): Account {
  const { user, warehouse, database, isAdmin, fingerprint, isUnconfirmed } = login;
  return { user, warehouse, database, engine, isAdmin, fingerprint: isUnconfirmed ? undefined : fingerprint };
}
