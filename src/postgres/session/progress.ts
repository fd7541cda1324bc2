import type { StatementRun } from '../../catalog/activity.js';
import { describeShortcut, noteShortcut, type Shortcut } from '../../catalog/shortcuts.js';
import type { Route } from '../../routing/router.js';
import type { StatementShape } from '../../statement/shape.js';
import { dataRow, withPosition } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import type { Lease, Outcome, Watcher } from '../server/lease.js';
import type { Client } from './client.js';
import { partOf } from './expand-query.js';
import type { RestoringQuery } from './restoring-query.js';

/** Follows the statements of one execution as the server completes them. */
export class Progress implements Watcher {
  restoring: RestoringQuery | undefined = undefined;
  hiding = false;
  /** It is a plain read and a transaction by itself, so its result may be cut short. */
  isLoneRead = false;
  /** Hears that the server is done with the execution. */
  onFinished: ((outcome: Outcome) => void) | undefined = undefined;
  /** The plan cache times it by this. */
  onResult: ((hasSucceeded: boolean) => void) | undefined = undefined;
  private index = 0;

  /** `endsBatch`: the run lasts until the commit behind it has been answered. */
  constructor(
    private readonly client: Client,
    private readonly lease: Lease,
    readonly run: StatementRun,
    private readonly explanations: Route['explanations'],
    private readonly endsBatch: boolean,
  ) {}

  /** A statement of the gateway's at the end of a Query is the one whose report follows the commit. */
  get isComplete(): boolean {
    return this.index >= this.run.text.shape.statements.length && !this.hiding;
  }

  onRows(_chunk: Buffer, from: number, to: number, count: number): void {
    if (this.hiding) return;
    this.run.resultRows += count;
    if (this.isLoneRead) this.client.output.markRow(to - from + this.lease.connection.rowBytesLeft, 0);
  }

  onMessage(type: number, chunk: Buffer, _from: number, to: number): void {
    if (type === Backend.PortalSuspended) this.index++;
    if (type !== Backend.CommandComplete) return;
    if (this.hiding) {
      this.hiding = false;
      return;
    }
    const index = this.index++;
    this.hiding = this.restoring?.restores.has(index) ?? false;
    const statement = this.run.text.shape.statements[index];
    if (!statement) return;
    if (writesRows(statement)) this.run.affectedRows += countInTag(chunk, to);
    if (statement.action.kind !== 'plain') this.apply(statement, index);
  }

  onShortcut(shortcut: Shortcut): void {
    noteShortcut(this.run, shortcut);
    const rows = this.explanations?.get(this.index);
    if (rows) this.explanations?.set(this.index, [...rows, describeShortcut(shortcut)]);
  }

  editError(response: Buffer): Buffer {
    const { restoring } = this;
    return restoring ? withPosition(response, (position) => restoring.positionForClient(position)) : response;
  }

  onEnd(outcome: Outcome): void {
    this.onFinished?.(outcome);
    this.onResult?.(outcome === 'done' && !this.run.error);
    if (outcome === 'done' && !this.endsBatch) this.client.runs.finishThrough(this.run);
  }

  private apply({ action }: StatementShape, index: number): void {
    const { client } = this;
    const { names } = client;
    const { statements } = this.lease.connection;
    if (action.kind === 'reset-all' || action.kind === 'discard-all') client.settings.resetAll();
    if (action.kind === 'explain') {
      const rows = this.explanations?.get(index);
      const lines = rows ? [...rows, ...(client.tenancy.cachedPlans?.explain(action.inner) ?? [])] : [];
      for (const line of lines) client.relay(dataRow([Buffer.from(line)]));
    } else if (action.kind === 'prepare') {
      const bytes = Buffer.from(partOf(this.run.text, index).bytes);
      const { rules, tags } = this.run.text;
      statements.unwanted.delete(
        names.onSqlPrepare(action.name, { bytes, rules, tags, shape: { statements: [action.inner] } }),
      );
    } else if (action.kind === 'deallocate' || action.kind === 'discard-all') {
      const name = action.kind === 'deallocate' ? action.name : undefined;
      names.onDeallocate(name);
      if (name === undefined) statements.clear();
    }
  }
}

function writesRows({ governedAs }: StatementShape): boolean {
  return governedAs !== undefined && governedAs !== 'SELECT';
}

/** The number that ends a command tag, such as `UPDATE 3`. */
function countInTag(chunk: Buffer, end: number): number {
  let count = 0;
  for (let at = end - 2, weight = 1; ; at--, weight *= 10) {
    const digit = (chunk[at] as number) - 0x30;
    if (digit < 0 || digit > 9) return count;
    count += digit * weight;
  }
}
