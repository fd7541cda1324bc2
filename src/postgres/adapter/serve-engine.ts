import { randomInt } from 'node:crypto';
import type { EngineSession } from '../../engines/engine.js';
import type { ServerLink } from '../server-link.js';
import { Conversation } from './conversation.js';
import { asBytes } from './executor.js';

/** What holds for every engine, since the adapter writes the values. */
const FIXED_PARAMETERS: Readonly<Record<string, string>> = {
  server_encoding: 'UTF8',
  client_encoding: 'UTF8',
  integer_datetimes: 'on',
  standard_conforming_strings: 'on',
};

/**
 * Makes the session look like a PostgreSQL backend. Terminate, or ending or destroying the stream, cancels what
 * runs and closes the session. The stream emits an error if its input cannot be framed or the session cannot roll back.
 */
export function serveEngine(session: EngineSession): ServerLink {
  const conversation = new Conversation(session);
  const { stream } = conversation.channel;
  conversation.serve().catch((error: Error) => stream.destroy(error));
  const parameters = [...Object.entries(FIXED_PARAMETERS), ...session.settings()];
  return {
    stream,
    pid: randomInt(1, 2 ** 31),
    parameters: new Map(parameters.map(([name, value]) => [name, asBytes(value)])),
    async cancel(): Promise<boolean> {
      conversation.canceller.cancel(conversation.channel.upcoming !== undefined);
      return true;
    },
  };
}
