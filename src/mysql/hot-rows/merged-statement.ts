import type { Replacements } from '../../hot-rows/job.js';
import type { IncrementPlan, RowPlan } from '../../statement/rows/plan.js';
import { Kind } from '../dialect/lexer.js';
import { tokenize } from '../dialect/tokens.js';
import { type BoundValue, boundDecimal, boundInteger } from './bound-values.js';
import { preconditionOf } from './precondition.js';
import type { RequestValues } from './values.js';

/** What a server is sent for a batch. */
export interface MergedStatement {
  readonly sql: Buffer;
  /** Undefined for the text protocol. */
  readonly parameters: readonly BoundValue[] | undefined;
}

/**
 * One member's statement with the batch's amounts. In a prepared one each amount becomes a parameter of a type that
 * holds any sum, so that one statement on the server serves every batch.
 */
export function mergedStatement(
  row: RowPlan,
  values: RequestValues,
  replacements: Replacements,
  isPrepared: boolean,
): MergedStatement {
  const { source, bound } = values;
  const { tokens } = tokenize(source);
  const precondition = preconditionOf(row, values);
  const opener = tokens.findIndex(({ word }) => word === (row.form.command === 'INSERT' ? 'update' : 'set'));
  const pieces: Buffer[] = [];
  const parameters: BoundValue[] = [];
  let copied = 0;
  let placeholders = 0;
  const splice = (from: number, to: number, text: string): void => {
    pieces.push(source.bytes.subarray(copied, from), Buffer.from(` ${text} `));
    copied = to;
  };
  for (const [at, { kind, start, end }] of tokens.entries()) {
    const own = kind === Kind.Parameter ? bound[placeholders++] : undefined;
    const amount = replacements.find(({ slot }) => slot.token === at);
    if (amount) {
      splice(start, end, isPrepared ? '?' : amount.text);
      if (isPrepared) parameters.push(boundAmount(row.increment as IncrementPlan, values, amount));
    } else if (own) {
      parameters.push(own);
    } else if (at === opener && precondition !== undefined) {
      splice(end, end, precondition);
    }
  }
  const sql = Buffer.concat([...pieces, source.bytes.subarray(copied)]);
  return { sql, parameters: isPrepared ? parameters : undefined };
}

/** An unsigned delta stays so, since a result below zero must then fail. */
function boundAmount(
  { counters, guards }: IncrementPlan,
  values: RequestValues,
  { slot, text }: Replacements[number],
): BoundValue {
  const guard = guards.find((each) => each.slot.token === slot.token);
  const counter = guard ? counters[guard.counter] : counters.find((each) => each.slot.token === slot.token);
  if (counter?.column.kind !== 'integer') return boundDecimal(text);
  return boundInteger(text, !guard && values.meaning(slot)?.type === 'unsigned');
}
