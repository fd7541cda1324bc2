import type { FixedPlan } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import { DECIMAL_TYPES, FieldType, FLOAT_TYPES, INTEGER_TYPES, STRING_TYPES, TIME_TYPES } from '../protocol/columns.js';
import type { Catalog, Table } from './catalog.js';
import { Kind } from './lexer.js';
import type { Equality, Point } from './point.js';

/** The values that the server looks up in an index of the type, without converting the column. */
interface Matching {
  readonly literals: readonly Kind[];
  readonly parameters: readonly number[];
}

const TEXT = [Kind.String, Kind.Digits];
const MATCHING: ReadonlyMap<string, Matching> = new Map(
  Object.entries<Matching>({
    // Drivers bind numbers as doubles or strings. The server converts them to the column's type to search its index.
    'tinyint smallint mediumint int bigint': {
      literals: [Kind.Integer, Kind.Digits],
      parameters: [...INTEGER_TYPES, ...DECIMAL_TYPES, ...FLOAT_TYPES, ...STRING_TYPES],
    },
    decimal: { literals: [Kind.Integer, Kind.Decimal, Kind.Digits], parameters: [...INTEGER_TYPES, ...DECIMAL_TYPES] },
    'char varchar tinytext text mediumtext longtext enum uuid inet4 inet6': {
      literals: TEXT,
      parameters: STRING_TYPES,
    },
    'binary varbinary tinyblob blob mediumblob longblob': {
      literals: [...TEXT, Kind.Binary],
      parameters: STRING_TYPES,
    },
    'date datetime timestamp time': { literals: TEXT, parameters: [...TIME_TYPES, ...STRING_TYPES] },
    year: { literals: [Kind.Integer, Kind.Digits], parameters: INTEGER_TYPES },
  }).flatMap(([types, matching]) => types.split(' ').map((type) => [type, matching] as const)),
);

/** These keep their rows on the server itself, and find one by its key. */
const ORDINARY_ENGINES = words('innodb myisam aria memory rocksdb');

/** One way to give a key's column its value: a parameter with one of these types. */
interface Need {
  readonly parameter: number;
  readonly types: readonly number[];
}

/** A class, so that two equal plans compare as equal. */
class PointPlan implements FixedPlan {
  constructor(
    readonly kind: FixedPlan['kind'],
    readonly table: string,
    readonly columnTypes: string,
    /** For each key that the statement gives, what its parameters must be. */
    private readonly keys: readonly (readonly Need[])[],
  ) {}

  /** The high byte of a code, which says that a number is unsigned, is ignored. */
  accepts(parameterTypes: readonly number[]): boolean {
    return this.keys.some((needs) =>
      needs.every(({ parameter, types }) => {
        const type = parameterTypes[parameter];
        return type !== undefined && ((type & 0xff) === FieldType.Null || types.includes(type & 0xff));
      }),
    );
  }
}

/** Undefined if the equalities do not give every column. */
function needsOf(columns: readonly string[], table: Table, equalities: readonly Equality[]): Need[] | undefined {
  const needs: Need[] = [];
  for (const name of columns) {
    const type = table.columns.find((column) => column.name === name)?.type ?? '';
    const matching = MATCHING.get(type);
    if (matching === undefined) return undefined;
    const given = equalities.filter(({ column }) => column === name);
    if (given.some(({ kind }) => matching.literals.includes(kind))) continue;
    const parameter = given.find((equality) => equality.parameter !== undefined)?.parameter;
    if (parameter === undefined) return undefined;
    needs.push({ parameter, types: matching.parameters });
  }
  return needs;
}

function cascades({ command, updatedColumns }: Point, table: Table, catalog: Catalog): boolean {
  if (command === 'DELETE') return catalog.cascades(table).some(({ onDelete }) => onDelete);
  if (command === 'REPLACE') return catalog.cascades(table).some(({ onDelete, onUpdate }) => onDelete || onUpdate);
  if (updatedColumns.length === 0) return false;
  const changed = [
    ...updatedColumns,
    ...table.columns.filter(({ isGenerated }) => isGenerated).map(({ name }) => name),
  ];
  const indexes = table.indexes.filter(({ columns }) => columns.some((column) => changed.includes(column)));
  // Only an indexed column can be referred to, which spares most updates the costly look-up.
  if (indexes.length === 0) return false;
  const isUntouched = (name: string | undefined): boolean =>
    table.indexes.some((index) => index.name === name && !indexes.includes(index));
  return catalog.cascades(table).some(({ index, onUpdate }) => onUpdate && !isUntouched(index));
}

/** The fixed plan of a statement that runs no stored code, if the table lets it reach only one row. */
export function fixedPlanOf(point: Point, isShared: boolean, catalog: Catalog): FixedPlan | undefined {
  const table = catalog.table(point.table);
  if (table?.type !== 'BASE TABLE' || !ORDINARY_ENGINES.has(table.engine)) return undefined;
  const inserts = point.command === 'INSERT' || point.command === 'REPLACE';
  const keys = inserts
    ? [[]]
    : table.indexes
        .map(({ isKey, columns }) => (isKey ? needsOf(columns, table, point.equalities) : undefined))
        .filter((needs) => needs !== undefined);
  if (keys.length === 0 || cascades(point, table, catalog)) return undefined;
  const columnTypes = table.columns.map(({ type }) => type).join();
  return new PointPlan(isShared ? 'shared-read' : 'exclusive', `${table.schema}.${table.name}`, columnTypes, keys);
}
