import type { ServerBackend } from '../../config/config.js';
import { readMysqlLocks } from './mysql/read-locks.js';
import { readPostgresLocks } from './postgres/read-locks.js';
import type { ServerLocks } from './server-locks.js';

/** InnoDB renews its list of transactions only once nobody has read it for 100 ms. */
export const LEAST_PAUSE_MS = 120;
const TIMEOUT_MS = 10_000;

/** Connects, looks and leaves, so that no connection is in the way of a DROP DATABASE, a pause or a scale to zero. */
export function readLocks(backend: ServerBackend, withRows: boolean): Promise<ServerLocks> {
  return backend.kind === 'postgres'
    ? readPostgresLocks(backend, TIMEOUT_MS, withRows)
    : readMysqlLocks(backend, TIMEOUT_MS, withRows);
}
