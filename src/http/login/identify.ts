import type { IncomingMessage } from 'node:http';
import { parse, serialize } from 'cookie';
import { plainAddress } from '../../accounts/network.js';
import { splitWarehouse } from '../../accounts/warehouse-names.js';
import type { Config } from '../../config/config.js';
import { ApiError } from '../api/api-error.js';
import { ROUTES } from '../api/contract/index.js';
import type { Origin } from '../connection/connect.js';
import { isEncrypted } from '../offer-tls.js';
import type { LoginForm, Logins } from './logins.js';
import type { Pass } from './pass.js';

/** Forwarding headers are not believed: anybody can send them, and host rules depend on the address. */
export function originOf(request: IncomingMessage): Origin {
  const address = request.socket.remoteAddress;
  if (address === undefined) throw new ApiError(400, 'the connection is closed');
  return { address: plainAddress(address), encrypted: isEncrypted(request) };
}

/** Throws 401 unless the request has valid Basic credentials or a live session. */
export async function identify(request: IncomingMessage, logins: Logins, config: Config): Promise<Pass> {
  const token = sessionToken(request);
  const origin = originOf(request);
  // The session comes first: a proxy in front may have Basic credentials of its own.
  const pass = token && (await logins.ofSession(token, origin, request.method === 'GET' || request.method === 'HEAD'));
  if (pass) return pass;
  if (token && !request.headers.authorization) throw new ApiError(401, 'the session has ended: log in again');
  return logins.ofBasic(basicForm(request, config), origin);
}

export function sessionToken(request: IncomingMessage): string | undefined {
  return parse(request.headers.cookie ?? '')[cookieName(request)];
}

/** Without a token, it removes the cookie. */
export function sessionCookie(request: IncomingMessage, token = '', lifetimeMs = 0): string {
  const secure = isEncrypted(request) || (request.headers.origin?.startsWith('https:') ?? false);
  const maxAge = Math.ceil(lifetimeMs / 1000);
  return serialize(cookieName(request), token, { httpOnly: true, sameSite: 'strict', secure, path: '/', maxAge });
}

/** Cookies ignore ports, so two gateways on one host would otherwise log each other's users out. */
function cookieName({ headers }: IncomingMessage): string {
  return `sluice_session${/:\d{1,5}$/.exec(headers.host ?? '')?.[0].replace(':', '_') ?? ''}`;
}

function basicForm({ headers }: IncomingMessage, config: Config): LoginForm {
  const encoded = /^basic +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  if (!encoded) throw new ApiError(401, 'log in with a database account, by the form or by HTTP Basic');
  const [, qualified = '', password] = /^([^:]*):(.*)$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
  const { name: user, warehouse } = splitWarehouse(config, qualified);
  const form = { user, password, warehouse: warehouse?.name, database: headers['sluice-database'] };
  const { data } = ROUTES['POST /api/session'].body.safeParse(form);
  if (!data) throw new ApiError(401, 'HTTP Basic needs a user and a password', { field: 'authorization' });
  return data;
}
