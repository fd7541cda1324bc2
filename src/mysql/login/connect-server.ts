import { TLSSocket } from 'node:tls';
import { plainSecret } from '../../accounts/secret.js';
import type { MysqlBackend } from '../../config/config.js';
import { Capability, Status } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import type { ServerLink } from '../server-link.js';
import { type Collation, UTF8MB4 } from './collations.js';
import type { Credentials } from './credentials.js';
import type { AccountName } from './directory.js';
import { ACCESS_DENIED } from './refusals.js';
import type { ServerLogin } from './server-authentication.js';
import { type Dialing, dial } from './server-transport.js';
import { rethrowExpired, sameAccount, showAccount, splitAccount, WHO } from './standing.js';
import { hangUp, query } from './text-query.js';

const NO_SUCH_THREAD = 1094;
/** Replies are relayed as they are, so a server must lay them out as the client expects. */
const LAYOUT = Capability.DeprecateEof | Capability.SessionTrack;

/** A client's login as its server connections repeat it. */
export interface PooledLogin extends Omit<ServerLogin, 'user' | 'database'> {
  readonly user: string;
  /** The names as the client sent them, one character for each byte. */
  readonly sent: { readonly user: string; readonly database: string };
  /** Set after the login, where the client's own collation has an id that a handshake cannot hold. */
  readonly laterCollation: Collation | undefined;
  readonly collations: ReadonlyMap<number, Collation>;
  /** The one that the client was admitted to. Undefined if the server had never answered by then. */
  readonly account: AccountName | undefined;
}

/** For the gateway's own statements: in UTF-8, with no database. */
export function errandLogin(user: string, credentials: Credentials | undefined): ServerLogin {
  const behaviour = Capability.MultiStatements | Capability.MultiResults;
  return { user: Buffer.from(user), credentials, database: Buffer.alloc(0), collation: UTF8MB4, behaviour };
}

/** The account in the backend URL. */
export function ownLogin({ user, password }: MysqlBackend): ServerLogin {
  return errandLogin(user, password ? plainSecret(password) : undefined);
}

/** The stream comes paused. Rejects with the server's own error, or with `server-unreachable`. */
export function connectServer(backend: MysqlBackend, login: PooledLogin, timeoutMs: number): Promise<ServerLink> {
  const { sent, laterCollation: later } = login;
  const names = { user: Buffer.from(sent.user, 'latin1'), database: Buffer.from(sent.database, 'latin1') };
  return dial(backend, { ...login, ...names }, { timeoutMs }, async (line) => {
    if (login.behaviour & LAYOUT & ~line.capabilities) {
      const problem = 'This server lacks a protocol capability of the default warehouse, which the client has chosen';
      throw new MysqlError(1235, '42000', problem);
    }
    const [rows] = await query(line, `SELECT ${WHO}, @@autocommit + 0, LENGTH(@@init_connect) LIMIT 1`).catch(
      rethrowExpired,
    );
    const [account, autocommit, initLength] = rows?.[0] ?? [];
    checkAccount(splitAccount(account ?? ''), login.account);
    // Where autocommit is off from the start, MySQL's status flags say otherwise until it has been switched.
    if (autocommit === '0') await query(line, 'SET autocommit = 1, autocommit = 0');
    const status = autocommit === '0' ? line.status & ~Status.Autocommit : line.status;
    if (later) await query(line, `SET NAMES '${later.charset}' COLLATE '${later.name}'`);
    const { exchange } = line.channel;
    if (exchange.closed || exchange.release().length > 0) throw new Error('the connection was closed');
    const stream = exchange.socket;
    const { pid } = line.greeting;
    const tlsMode = backend.sslMode.startsWith('verify') ? backend.sslMode : 'require';
    const sameRoute: MysqlBackend = { ...backend, sslMode: stream instanceof TLSSocket ? tlsMode : 'disable' };
    const dialing = { timeoutMs, address: stream.remoteAddress };
    const cancel = (): Promise<boolean> =>
      killQuery(sameRoute, errandLogin(login.user, login.credentials), dialing, pid)
        .catch((error: unknown) => {
          // The account may have no connection left, or a new password. After a restart, the id is somebody else's.
          if (!(error instanceof MysqlError) || stream.destroyed) throw error;
          return killQuery(sameRoute, ownLogin(backend), dialing, pid);
        })
        .catch(() => false);
    return { stream, pid, status, isResettable: !Number(initLength), collations: login.collations, cancel };
  });
}

/** On another server, or after a CREATE USER, the same name and password can land on a stronger account. */
function checkAccount(found: AccountName, expected: AccountName | undefined): void {
  if (!expected || sameAccount(found, expected)) return;
  const problem = `the server takes the gateway's connection for ${showAccount(found)}`;
  throw new MysqlError(ACCESS_DENIED, '28000', `Access denied for user ${showAccount(expected)}: ${problem}`);
}

function killQuery(backend: MysqlBackend, login: ServerLogin, dialing: Dialing, pid: number): Promise<boolean> {
  return dial(backend, login, dialing, async (line) => {
    await query(line, `KILL QUERY ${pid}`).catch((error: unknown) => {
      if (!(error instanceof MysqlError && error.code === NO_SUCH_THREAD)) throw error;
    });
    void hangUp(line);
    return true;
  });
}
