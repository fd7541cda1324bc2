import type { TextRow } from '../../statement/plan.js';
import { decodeDataRow, type ServerError } from '../protocol/backend.js';
import { Frontend, Target } from '../protocol/codes.js';
import { MessageFramer } from '../protocol/framer.js';
import { writeBind, writeExecute, writeParse, writeReference } from '../protocol/frontend.js';
import { type Lease, type Outcome, Show, type Watcher } from './lease.js';

// Statements that the gateway runs for itself on a lease. None of them touches the client's unnamed statement.

export const OWN_PORTAL = 'sluice own portal';
const NOT_SQL: Buffer = Buffer.from('Sluice refused a statement of this transaction');

export interface OwnStatement {
  readonly sql: string | Buffer;
  readonly values?: readonly Buffer[];
  /** The client may have an unnamed portal open. */
  readonly amidClient?: boolean;
}

/** Prepares under a new name, unless the connection has the statement already. */
export function prepareOnce(
  lease: Lease,
  key: string,
  sql: Buffer,
  types: readonly number[],
  show: Show,
  watcher?: Watcher,
): string {
  const { statements, out } = lease.connection;
  const name = statements.add(key);
  writeParse(out, name, sql, types);
  lease.expect(Frontend.Parse, show, {
    absorbs: (error: ServerError): boolean => watcher?.absorbs?.(error) ?? false,
    editError: (response: Buffer): Buffer => watcher?.editError?.(response) ?? response,
    onEnd: (outcome: Outcome, error?: ServerError): void => {
      if (outcome !== 'done') statements.forget(key);
      watcher?.onEnd?.(outcome, error);
    },
  });
  return name;
}

/** The watcher hears the end of each of the messages that this sends. */
export function runOwn(lease: Lease, statement: OwnStatement, show: Show, watcher?: Watcher): void {
  const { statements, out } = lease.connection;
  const { sql } = statement;
  const key = typeof sql === 'string' ? sql : sql.toString('latin1');
  const name = statements.nameOf(key) ?? prepareOnce(lease, key, Buffer.from(sql), [], show, watcher);
  const portal = statement.amidClient ? OWN_PORTAL : '';
  writeBind(out, portal, name, statement.values ?? []);
  lease.expect(Frontend.Bind, show, watcher);
  writeExecute(out, portal);
  lease.expect(Frontend.Execute, show, watcher);
  if (!statement.amidClient) return;
  writeReference(out, Frontend.Close, Target.Portal, portal);
  lease.expect(Frontend.Close, show);
}

export function closeStatement(lease: Lease, name: string, watcher?: Watcher): void {
  writeReference(lease.connection.out, Frontend.Close, Target.Statement, name);
  lease.expect(Frontend.Close, Show.ErrorsOnly, watcher);
}

export function closeUnwantedStatements(lease: Lease): void {
  const { statements } = lease.connection;
  if (statements.unwanted.size === 0) return;
  for (const name of statements.takeUnwanted()) {
    closeStatement(lease, name, {
      onEnd: (outcome: Outcome): void => void (outcome !== 'done' && statements.unwanted.add(name)),
    });
  }
}

/** Calls back when the server has come to this point, which is at once if it has nothing else to do. */
export function whenReached(lease: Lease, callback: () => void): void {
  if (!lease.busy) {
    callback();
    return;
  }
  writeReference(lease.connection.out, Frontend.Close, Target.Portal, OWN_PORTAL);
  lease.expect(Frontend.Close, Show.ErrorsOnly, {
    onEnd: (outcome: Outcome): void => void (outcome === 'done' && callback()),
  });
  lease.askForReplies();
}

/** Fails the server's transaction, as the statement that the gateway refused would have. */
export function abortTransaction(lease: Lease): void {
  writeParse(lease.connection.out, 'sluice refusal', NOT_SQL, []);
  lease.expect(Frontend.Parse, Show.Nothing);
}

/** Gathers the rows, or the error, of the gateway's own statements. */
export class Answer implements Watcher {
  error: ServerError | undefined = undefined;
  private readonly framer = new MessageFramer(() => Number.POSITIVE_INFINITY);

  onRows(chunk: Buffer, from: number, to: number): void {
    this.framer.push(chunk.subarray(from, to));
  }

  onEnd(_outcome: Outcome, error?: ServerError): void {
    this.error ??= error;
  }

  takeValues(): (Buffer | null)[][] {
    const rows: (Buffer | null)[][] = [];
    for (let row = this.framer.next(); row; row = this.framer.next()) rows.push(decodeDataRow(row));
    return rows;
  }

  takeRows(encoding: 'utf8' | 'latin1'): TextRow[] {
    return this.takeValues().map((row) => row.map((value) => value?.toString(encoding) ?? null));
  }
}
