import type { Plan } from '../../statement/plan.js';
import type { SqlText } from '../../statement/shape.js';
import { liftLiterals } from '../dialect/lift.js';
import { hasRelativeTime } from '../dialect/texts.js';
import type { ReadRequest } from '../shared-reads/read.js';
import { makeShared } from './statement-keys.js';
import type { Step } from './step.js';
import { resultFormatsAlone, type WholeExecution, wholeExecution } from './whole-execution.js';

const TEXT_RESULTS: Buffer = Buffer.alloc(2);
const NONE: readonly number[] = [];
/** A larger message would hold up the reads behind it. */
const MOST_BYTES = 16 * 1024;

/** A point read in the form that a shared pipeline carries. Undefined if its messages do not fit that form. */
export function readRequest(step: Step, plan: Plan, settingsKey: string): ReadRequest | undefined {
  const text = step.text as SqlText;
  if (text.bytes.length > MOST_BYTES) return undefined;
  if (step.ending === 'query') return withLiterals(text, plan, 'query', true, TEXT_RESULTS);
  const execution = wholeExecution(step);
  // A limit of one row would suspend the portal, not complete it.
  if (!execution || execution.maxRows === 1 || execution.bindTail.length > MOST_BYTES) return undefined;
  if (!execution.parses) return ofPrepared(execution, settingsKey);
  const { describes, bindTail } = execution;
  const formats = resultFormatsAlone(execution);
  if (formats) return withLiterals(text, plan, 'parse', describes, formats);
  const { parameterTypes } = step;
  const key = hasRelativeTime(text)
    ? undefined
    : `${plan.fixed?.columnTypes}\0${parameterTypes}\0${text.bytes.toString('latin1')}`;
  const statement = { key, sql: text.bytes, parameterTypes };
  return {
    statement,
    sent: 'parse',
    describe: describes,
    textResults: asksForText(bindTail),
    ranges: undefined,
    text: text.bytes,
    bindTail,
  };
}

function withLiterals(
  text: SqlText,
  plan: Plan,
  sent: ReadRequest['sent'],
  describe: boolean,
  bindTail: Buffer,
): ReadRequest {
  const lifted = liftLiterals(text, plan);
  const statement = lifted?.statement ?? { key: undefined, sql: text.bytes, parameterTypes: NONE };
  return {
    statement,
    sent,
    describe,
    textResults: bindTail === TEXT_RESULTS,
    ranges: lifted?.ranges ?? NONE,
    text: text.bytes,
    bindTail,
  };
}

function ofPrepared({ statement, describes, bindTail }: WholeExecution, settingsKey: string): ReadRequest | undefined {
  const { description, text } = statement;
  if (!description || statement.sharedUnder === undefined) return undefined;
  const { parameterTypes, columns } = description;
  return {
    statement: { key: makeShared(statement, description, settingsKey), sql: text.bytes, parameterTypes, columns },
    sent: 'bind',
    describe: describes,
    textResults: asksForText(bindTail),
    ranges: undefined,
    text: text.bytes,
    bindTail,
  };
}

/** False for a Bind that is malformed, which the server is left to refuse. */
function asksForText(bindTail: Buffer): boolean {
  const size = bindTail.length;
  if (size < 6) return false;
  let at = 2 + 2 * bindTail.readUInt16BE(0);
  if (at + 2 > size) return false;
  let values = bindTail.readUInt16BE(at);
  for (at += 2; values > 0 && at + 4 <= size; values--) at += 4 + Math.max(0, bindTail.readInt32BE(at));
  return at + 2 === size ? bindTail.readUInt16BE(at) === 0 : at + 4 === size && bindTail.readInt32BE(at) === 0x10000;
}
