import type { PlannedValue, RowPlan } from '../statement/rows/plan.js';
import type { RowAccess } from './access.js';
import type { Values } from './job.js';
import { isPlainTime } from './plain-time.js';

/** A cast to any other type could change the value. */
const KEEPS_VALUE: Readonly<Record<string, RegExp>> = {
  integer: /^(?:(?:small|big)?int|int[248]|integer|numeric|signed)$/,
  text: /^(?:text|varchar|character varying)$/,
  uuid: /^uuid$/,
  time: /^date$/,
};

/** Ids are kept in memory, and a key that is longer is no counter's. */
const MAX_ID_LENGTH = 2048;

export function accessOf(plan: RowPlan, values: Values): RowAccess | undefined {
  const labels: (string | undefined)[] = [];
  let id = plan.keyId;
  let isCanonical = true;
  for (const part of plan.key) {
    const text = keyText(part, values);
    labels.push(text);
    id += text === undefined ? `\0?${values.raw(part.slot.kind, part.slot.index)}` : `\0=${text}`;
    isCanonical &&= part.column.kind !== 'text';
  }
  if (id.length > MAX_ID_LENGTH) return undefined;
  const isKnown = !labels.includes(undefined) && plan.isUnique && !plan.isAmbiguous && !plan.datedColumns.length;
  return { plan, key: isKnown ? (labels as string[]) : undefined, labels, isCanonical: isKnown && isCanonical, id };
}

/** Undefined where the value is in doubt. But for text, each value has one spelling. */
function keyText({ column, slot }: PlannedValue, values: Values): string | undefined {
  const { kind } = column;
  const text = values.text(slot);
  if (text === undefined || !slot.casts.every((type) => KEEPS_VALUE[kind]?.test(type))) return undefined;
  if (kind === 'integer') {
    if (!slot.negated && /^[1-9]\d*$/.test(text)) return text;
    return /^[+-]?\d{1,40}$/.test(text) ? String(slot.negated ? -BigInt(text) : BigInt(text)) : undefined;
  }
  if (slot.negated) return undefined;
  if (kind === 'uuid') return /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text) ? text.toLowerCase() : undefined;
  if (kind === 'time')
    return column.type.toLowerCase() === 'date' && text.length === 10 && isPlainTime(text) ? text : undefined;
  return kind === 'text' ? text : undefined;
}
