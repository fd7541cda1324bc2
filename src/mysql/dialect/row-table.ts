import { isDeepStrictEqual } from 'node:util';
import type { RowForm } from '../../statement/rows/form.js';
import type { RowPlan } from '../../statement/rows/plan.js';
import { planRow } from '../../statement/rows/plan-row.js';
import type { Constraint, RowTable, TableColumn } from '../../statement/rows/table.js';
import type { Catalog, Column, Index, Restrictions, Table } from './catalog.js';
import { isGranted } from './grants.js';
import { quoted } from './quoted.js';
import type { Statement } from './statement.js';

const KINDS: ReadonlyMap<string, TableColumn['kind']> = new Map(
  Object.entries<TableColumn['kind']>({
    'tinyint smallint mediumint int bigint': 'integer',
    decimal: 'decimal',
    'float double': 'float',
    'date datetime timestamp': 'time',
    'char varchar tinytext text mediumtext longtext': 'text',
    uuid: 'uuid',
  }).flatMap(([types, kind]) => types.split(' ').map((type) => [type, kind] as const)),
);

/** The servers mangle the quotes in an expression that they show, so any mention of a name counts. */
function columnsIn(expression: string, { columns }: Table): string[] {
  const text = expression.toLowerCase();
  const names = new Set(text.match(/[\w$\u0080-\uffff]+/g));
  const isMentioned = (name: string): boolean => names.has(name) || text.includes(quoted(name));
  return columns.map(({ name }) => name).filter(isMentioned);
}

function columnOf(column: Column, table: Table): TableColumn {
  const { name, type, fullType, isNullable, isAutoIncrement, isGenerated, expression } = column;
  const kind = KINDS.get(type) ?? 'other';
  const scale = kind === 'integer' || kind === 'decimal' ? Number(/,(\d+)\)/.exec(fullType)?.[1] ?? 0) : undefined;
  const follows = expression === undefined ? (isGenerated ? ['*'] : []) : columnsIn(expression, table);
  return { name, kind, type: fullType, scale, isNullable, isAutoIncrement, follows };
}

function constraintOf({ name, columns, expressions }: Index, table: Table): Constraint {
  const named = [...columns.filter(Boolean), ...expressions.flatMap((each) => columnsIn(each, table))];
  return { name, columns: named, kind: 'other' };
}

/** Only an indexed column can be referred to, which spares most increments the costly look-up. */
function referredTo({ changed }: RowForm, table: Table, catalog: Catalog): Constraint[] {
  const moves = (column: string): boolean =>
    changed.includes(column) || table.columns.some(({ name, isGenerated }) => isGenerated && name === column);
  const indexes = table.indexes.filter(({ columns }) => columns.some(moves));
  if (indexes.length === 0) return [];
  return catalog.cascades(table).flatMap(({ index }) => {
    const named = table.indexes.filter(({ name }) => name === index);
    return (named.length > 0 ? named : indexes).map((each) => constraintOf(each, table));
  });
}

/** The columns of a partitioning are in every unique key, so they need no constraint of their own. */
function constraintsOf(form: RowForm, table: Table, restrictions: Restrictions, catalog: Catalog): Constraint[] {
  return [
    ...table.indexes.filter(({ isUnique }) => isUnique).map((index) => constraintOf(index, table)),
    ...restrictions.checks.map(({ name, clause, kind }) => ({ name, columns: columnsIn(clause, table), kind })),
    ...restrictions.foreignKeys,
    ...referredTo(form, table, catalog),
  ];
}

function obstacleOf({ command }: RowForm, table: Table, catalog: Catalog): string | undefined {
  if (table.type === 'VIEW') return 'the table is a view';
  if (table.type === 'SYSTEM VERSIONED') return 'the table is system-versioned';
  if (!table.isTransactional) return `the table's engine, ${table.engine}, is not transactional`;
  if (!table.triggers) return "Sluice's account needs the TRIGGER privilege to see whether the table has a trigger";
  if (table.triggers.some(({ event }) => event === 'UPDATE' || event === command)) return 'the table has a trigger';
  const seesColumns = isGranted(catalog.server()?.grants ?? [], 'SELECT', table);
  return seesColumns ? undefined : "Sluice's account needs the SELECT privilege to see all of the table's columns";
}

/** Only an increment has the constraints looked up, and the time at which the catalog was read. */
export function rowPlanOf(
  { row: form, memo }: Statement,
  catalog: Catalog,
): { row: RowPlan; readAt: number | undefined } | undefined {
  const table = form && catalog.table(form.table);
  if (!form || !table) return undefined;
  const obstacle = obstacleOf(form, table, catalog);
  const restrictions = form.increment && !obstacle ? catalog.restrictions(table) : undefined;
  const keys = table.indexes.filter(({ isKey }) => isKey);
  const rowTable: RowTable = {
    schema: table.schema,
    name: table.name,
    columns: table.columns.map((column) => columnOf(column, table)),
    keys: keys
      .sort((a, b) => Number(b.name === 'PRIMARY') - Number(a.name === 'PRIMARY'))
      .map(({ columns }) => columns),
    constraints: restrictions ? constraintsOf(form, table, restrictions, catalog) : [],
    obstacle:
      obstacle ?? (form.increment && !restrictions ? "Sluice could not read the table's constraints" : undefined),
    locksBriefly: !table.isTransactional,
    version: '',
  };
  const row = planRow(form, rowTable);
  if (!row) return undefined;
  // Increments merge only under one and the same object, and `readAt` makes each renewal a new plan.
  if (!memo.row || !isDeepStrictEqual(memo.row, row)) memo.row = row;
  return { row: memo.row, readAt: restrictions && Math.min(table.readAt, restrictions.readAt) };
}
