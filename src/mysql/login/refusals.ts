import { MysqlError } from '../protocol/errors.js';

// A server's refusals, in its own words.

export const ACCESS_DENIED = 1045;
export const INSECURE_TRANSPORT = 3159;

export function accessDenied(user: string, address: string, hasPassword = true): MysqlError {
  const message = `Access denied for user '${user}'@'${address}' (using password: ${hasPassword ? 'YES' : 'NO'})`;
  return new MysqlError(ACCESS_DENIED, '28000', message);
}

/** A client is told no more than for a wrong password, or it could try out the passwords of accounts closed to it. */
export class Denial extends MysqlError {
  constructor(
    user: string,
    address: string,
    /** For the gateway's log. */
    readonly reason: string,
  ) {
    super(ACCESS_DENIED, '28000', accessDenied(user, address).message);
  }
}

export function passwordExpired(): MysqlError {
  const advice = 'To log in you must change it on the server itself, using a client that supports expired passwords.';
  return new MysqlError(1862, 'HY000', `Your password has expired. ${advice}`);
}

export function insecureTransport(why: string): MysqlError {
  return new MysqlError(INSECURE_TRANSPORT, 'HY000', `Connections using insecure transport are prohibited: ${why}`);
}

export function clientTooOld(): MysqlError {
  const problem = 'Client does not support authentication protocol requested by server';
  return new MysqlError(1251, '08004', `${problem}; consider upgrading MySQL client`);
}

export function loginTimedOut(): MysqlError {
  return new MysqlError(1159, '08S01', 'Got timeout reading communication packets (login-timeout)');
}

/** The server has no connection left, or none for this account. */
export function isFull(error: unknown): boolean {
  return error instanceof MysqlError && [1040, 1203, 1226].includes(error.code);
}
