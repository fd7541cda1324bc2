import { GatewayError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { MysqlPlan } from '../dialect/statement.js';
import { overwriteParts } from '../dialect/texts.js';
import { Command, HEADER_BYTES } from '../protocol/codes.js';
import { errorPayload } from '../protocol/errors.js';
import { packets } from '../protocol/fields.js';
import { decodeOutcome, type Outcome } from '../protocol/outcome.js';
import { Answer } from '../server/answer.js';
import { Reply } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Client } from './client.js';
import { queryInterrupted } from './endings.js';
import type { Relay } from './relay.js';
import type { Request } from './request.js';
import { commandFor, prepare } from './server-statements.js';

const ALONE = {
  begin: 'START TRANSACTION',
  keep: 'COMMIT AND NO CHAIN NO RELEASE',
  undo: 'ROLLBACK AND NO CHAIN NO RELEASE',
};
const NESTED = {
  begin: 'SAVEPOINT sluice_write',
  keep: 'RELEASE SAVEPOINT sluice_write',
  undo: 'ROLLBACK TO sluice_write',
};

/** What the server is sent for a write that must be undone if it does not run to its end. */
export interface AtomicWrite {
  readonly before: Buffer | undefined;
  readonly write: Buffer;
}

/** INSERT OVERWRITE is a DELETE and an INSERT. */
export function overwriteOf(client: Client, { text }: Request, plans: readonly Plan[]): AtomicWrite {
  const why = client.holdings.hasTableLocks ? 'its session has locked tables' : (plans[0] as MysqlPlan).whyNotAtomic;
  if (why !== undefined) {
    throw new GatewayError('not-supported', `INSERT OVERWRITE cannot be one atomic replace, because ${why}`);
  }
  const { table, insert } = overwriteParts(text);
  return { before: Buffer.concat([Buffer.from('DELETE FROM '), table]), write: insert };
}

/** A killed SLEEP or BENCHMARK returns a value, and the write that called it may go on and commit. */
export function outlivesKill(client: Client, { text }: Request, plans: readonly Plan[]): boolean {
  const [statement, second] = text.shape.statements;
  if (
    !statement ||
    second ||
    statement.action.kind !== 'plain' ||
    !/^(INSERT|REPLACE|UPDATE|DELETE)$/.test(statement.commandTag)
  )
    return false;
  const canBeUndone = !client.holdings.hasTableLocks && plans.every(({ lastingEffect }) => lastingEffect === undefined);
  return (
    canBeUndone && /\b(sleep|benchmark) ?\(/i.test(statement.normalized) && !/\breturning\b/i.test(statement.normalized)
  );
}

/** Runs it in a transaction or under a savepoint, and gives the client the write's own reply. */
export function* writeAtomically(
  client: Client,
  connection: ServerConnection,
  { execution }: Request,
  { before, write }: AtomicWrite,
  relay: Relay,
  onSending?: () => void,
): Task {
  const { begin, keep, undo } = client.isAutocommit ? ALONE : NESTED;
  const id = execution && (yield* prepare(client, connection, execution.statement, write));
  function* run(sql: string | Buffer): Task<Answer> {
    const answer = connection.ask(Command.Query, sql);
    yield* client.collect(connection);
    return answer;
  }

  let last = yield* run(begin);
  const hasBegun = !last.error;
  onSending?.();
  client.relay = relay;
  if (!last.error && before) last = yield* run(before);
  if (!last.error && client.cancelRequested) last = interrupted();
  if (!last.error && execution) {
    last = new Answer();
    connection.send(commandFor(connection, execution, id as number), Reply.Results, last);
    yield* client.collect(connection);
  } else if (!last.error) {
    last = yield* run(write);
  }
  if (id !== undefined) connection.closeStatement(id);
  client.breaker.halt();
  if (!last.error && (client.breaker.tripped || client.cancelRequested)) last = interrupted();
  const kept = last.error ? undefined : yield* run(keep);
  if (kept?.error) last = kept;
  // A deadlock has undone the whole transaction, with its savepoints, and then this fails harmlessly.
  if (last.error && hasBegun) yield* run(undo);
  client.relay = undefined;
  const outcome = last.outcome as Outcome;
  const ending = last.ending as Buffer;
  if (!outcome.error) {
    outcome.status = connection.replies.status;
    ending.writeUInt16LE(outcome.status, HEADER_BYTES + outcome.statusAt);
  }
  relay.onOutcome(outcome, true, ending, 0, ending.length);
}

function interrupted(): Answer {
  const answer = new Answer();
  const packet = packets(errorPayload(queryInterrupted()), 1);
  answer.onOutcome(decodeOutcome(packet, HEADER_BYTES, packet.length, true), true, packet, 0, packet.length);
  return answer;
}
