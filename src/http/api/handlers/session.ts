import { originOf, sessionCookie, sessionToken } from '../../login/identify.js';
import type { Pass } from '../../login/pass.js';
import type { Session } from '../contract/index.js';
import type { SESSION_ROUTES } from '../contract/session.js';
import type { Handlers } from '../handler.js';

function sessionOf({ account, expiresAt }: Pass, version: string): Session {
  const { user, warehouse, database, engine, isAdmin } = account;
  return {
    user,
    warehouse,
    database,
    engine,
    is_admin: isAdmin,
    expires_at: new Date(expiresAt).toISOString(),
    version,
  };
}

export const SESSION_HANDLERS: Handlers<keyof typeof SESSION_ROUTES> = {
  'POST /api/session': async ({ body, logins, sources, request: { raw }, reply }) => {
    const { token, pass } = await logins.openSession(body, originOf(raw));
    logins.closeSession(sessionToken(raw) ?? '', 'another login took its place');
    reply.header('set-cookie', sessionCookie(raw, token, pass.expiresAt - pass.issuedAt));
    return sessionOf(pass, sources.version);
  },
  'GET /api/session': ({ caller, sources }) => sessionOf(caller.pass, sources.version),
  'DELETE /api/session': ({ logins, request: { raw }, reply }) => {
    logins.closeSession(sessionToken(raw) ?? '', 'the user logged out');
    reply.header('set-cookie', sessionCookie(raw));
    return {};
  },
};
