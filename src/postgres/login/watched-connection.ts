import type { PostgresBackend } from '../../config/config.js';
import { ServerError } from '../protocol/backend.js';
import type { ServerLink } from '../server-link.js';
import { connectServer } from './connect-server.js';
import type { ServerLogin } from './server-authentication.js';

const CHECK_INTERVAL = 'client_connection_check_interval';

/** Before version 14, or on Windows. */
const cannotWatch = new WeakSet<PostgresBackend>();

/**
 * A connection whose statement the server stops if the gateway dies. Other gateways take over a dead one's slots, and
 * its statements would otherwise run on beside theirs.
 */
export async function connectWatched(
  backend: PostgresBackend,
  login: ServerLogin,
  timeoutMs: number,
): Promise<ServerLink> {
  if (cannotWatch.has(backend)) return connectServer(backend, login, timeoutMs);
  try {
    return await connectServer(backend, { ...login, settings: { [CHECK_INTERVAL]: '2s' } }, timeoutMs);
  } catch (error) {
    if (!(error instanceof ServerError && error.message.includes(CHECK_INTERVAL))) throw error;
    cannotWatch.add(backend);
    return connectServer(backend, login, timeoutMs);
  }
}
