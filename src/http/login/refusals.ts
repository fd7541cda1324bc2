import { isSetupFault } from '../../accounts/setup-faults.js';
import { GatewayError, SqlError } from '../../errors.js';
import { isFull } from '../../mysql/login/refusals.js';
import { MysqlError } from '../../mysql/protocol/errors.js';
import { ServerError } from '../../postgres/protocol/backend.js';
import { ApiError } from '../api/api-error.js';

/** No such database, and on MySQL no right to it. */
const MYSQL_DATABASE_ERRORS: readonly number[] = [1044, 1049, 1102];
const POSTGRES_DATABASE_ERRORS: readonly string[] = ['3D000', '42501', '55000'];

/** The login could not be judged: a server is down, full or not set up. That says nothing against the account. */
export function isUndecided(error: unknown): boolean {
  if (!(error instanceof SqlError)) return true;
  if (error instanceof GatewayError) return error.reason !== 'no-such-object' && error.reason !== 'protocol-violation';
  // The gateway's own 53300 is a CONNECTION LIMIT of 0, which locks an account.
  const isBusy = error instanceof ServerError ? error.sqlState.startsWith('53') : isFull(error);
  return isBusy || /^(08|57)/.test(error.sqlState) || isSetupFault(error);
}

/** These come only after the password was found right. */
export function isAboutDatabase(error: unknown): boolean {
  if (error instanceof MysqlError) return MYSQL_DATABASE_ERRORS.includes(error.code);
  return error instanceof SqlError && POSTGRES_DATABASE_ERRORS.includes(error.sqlState);
}

/** A fault of the gateway is left as it is. */
export function refusalOf(error: unknown, status: 400 | 401): unknown {
  if (!(error instanceof SqlError)) return error;
  const { sqlState, message } = error;
  if (isUndecided(error)) return new ApiError(503, message, { sqlState });
  if (isAboutDatabase(error)) return new ApiError(status, message, { sqlState, field: 'database' });
  return new ApiError(401, message, { sqlState });
}
