import { SqlError } from '../../errors.js';
import type { StatementShape } from '../../statement/shape.js';
import { BIND_COMPLETE, CLOSE_COMPLETE, commandComplete, NO_DATA, PARSE_COMPLETE } from '../protocol/backend.js';
import { Status } from '../protocol/codes.js';
import type { Client } from './client.js';
import type { Request, Step } from './step.js';
import { controlsTransaction, type Transaction } from './transaction.js';
import { resultFormatsAlone, wholeExecution } from './whole-execution.js';

const COMPLETIONS: ReadonlyMap<string, Buffer> = new Map(
  ['BEGIN', 'START TRANSACTION', 'COMMIT', 'ROLLBACK'].map((tag) => [tag, commandComplete(tag)]),
);

export function abortedTransaction(): SqlError {
  return new SqlError('25P02', 'current transaction is aborted, commands ignored until end of transaction block');
}

/** Answers a step of a client that has no server connection, if it needs none. Throws the error that it earns. */
export function answerLocally(client: Client, step: Step): boolean {
  const { transaction, names, output } = client;
  const statements = step.text?.shape.statements;
  const statement = statements?.[0];
  if (!statement) return step.requests.every(isClose) && answerCloses(client, step);
  if (!controlsTransaction(statement)) {
    if (transaction.isAborted && !step.requests.some(isClose)) throw abortedTransaction();
    return false;
  }
  const execution = step.ending === 'query' ? undefined : wholeExecution(step);
  if (statements.length > 1 || (step.ending !== 'query' && !(execution && resultFormatsAlone(execution)))) return false;
  const tag = applyToHeld(statement, transaction);
  if (tag === undefined) return false;
  if (execution?.parses && !step.fromQuery) names.confirm();
  if (execution && !step.fromQuery) {
    if (execution.parses) output.append(PARSE_COMPLETE);
    output.append(BIND_COMPLETE);
    if (execution.describes) output.append(NO_DATA);
  }
  output.append(COMPLETIONS.get(tag) ?? commandComplete(tag));
  return true;
}

/** A BEGIN is held until a statement needs a server, so an open transaction costs no connection before then. */
function applyToHeld({ action, normalized, commandTag }: StatementShape, transaction: Transaction): string | undefined {
  if (action.kind === 'begin' && action.deferrable && transaction.isIdle) {
    transaction.hold(normalized, Status.InTransaction);
    return commandTag;
  }
  if (transaction.held === undefined || (action.kind !== 'commit' && action.kind !== 'rollback') || action.chain) {
    return undefined;
  }
  const commits = action.kind === 'commit' && transaction.status !== Status.Failed;
  transaction.endHeld();
  return commits ? 'COMMIT' : 'ROLLBACK';
}

export function isClose({ kind }: Request): boolean {
  return kind === 'close-statement' || kind === 'close-portal';
}

function answerCloses({ names, output }: Client, step: Step): true {
  for (const { kind } of step.requests) {
    if (kind === 'close-statement') names.confirm();
    output.append(CLOSE_COMPLETE);
  }
  return true;
}
