import { readdirSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { MysqlTalker } from './mysql-talker.js';
import type { WireClient } from './wire-client.js';

/** The disk of the machine that runs the tests may be nearly full. */
export const spillingTo = (...paths: string[]) => ({
  'experimental.spill-enabled': true,
  'experimental.spiller-spill-path': paths.join(),
  'experimental.spiller-max-used-space-threshold': 1,
});

export function spillFiles(path: string): string[] {
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => name.endsWith('.spill')).map((name) => join(path, name));
}

/** Stops a client's reading until the returned function is called. */
export function stall(client: WireClient | MysqlTalker): () => void {
  const socket: Socket = client instanceof MysqlTalker ? client.connection.connection.stream : client.socket;
  socket.pause();
  return () => void socket.resume();
}
