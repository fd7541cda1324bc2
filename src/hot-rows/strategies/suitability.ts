import type { RowTable, TableColumn } from '../../statement/rows/table.js';
import { rangeOf } from './headroom.js';

/** Why an increment of the column cannot be answered before it reaches its row, as a clause. */
export function obstacleOf(table: RowTable, column: TableColumn): string | undefined {
  const { name, kind, type } = column;
  if (table.obstacle !== undefined) return table.obstacle;
  if (kind === 'float') return `${name} is a floating-point number, so a sum would be rounded differently`;
  if (!rangeOf(column)) return `${name} has the type ${type}, which is no integer or decimal with a fixed scale`;
  if (column.follows.length > 0) return `${name} is generated`;
  const follower = table.columns.find(({ follows }) => follows.includes(name));
  if (follower) return `the column ${follower.name} is generated from ${name}`;
  if (table.keys.some((key) => key.includes(name))) return `${name} is part of a unique key`;
  const constraint = table.constraints.find(({ columns, kind }) => kind !== 'zero-bound' && columns.includes(name));
  if (constraint) return `the key or constraint ${constraint.name} depends on ${name}, and is no comparison with 0`;
  return keyOf(table) ? undefined : 'the table has no unique key of numbers, text, UUIDs or dates';
}

/** The first key whose values come back unchanged from text. */
export function keyOf({ keys, columns }: RowTable): TableColumn[] | undefined {
  const isPlain = (column: TableColumn | undefined): column is TableColumn =>
    column !== undefined && (/^(?:integer|decimal|text|uuid)$/.test(column.kind) || column.type === 'date');
  const plain = keys.flatMap((key) => {
    const parts = key.map((name) => columns.find((column) => column.name === name));
    return parts.every(isPlain) ? [parts] : [];
  });
  return plain.find((key) => key.every(({ isNullable }) => !isNullable)) ?? plain[0];
}

/** Whether no value of it can make a write fail, or change another column. */
export function isFreeStamp({ columns, constraints, keys }: RowTable, { name, kind, follows }: TableColumn): boolean {
  return (
    kind === 'time' &&
    follows.every((other) => other === '*') &&
    ![...keys, ...constraints.map((each) => each.columns), ...columns.map((each) => each.follows)].flat().includes(name)
  );
}
