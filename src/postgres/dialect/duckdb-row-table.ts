import type { TableName } from '../../statement/plan.js';
import type { RowForm } from '../../statement/rows/form.js';
import type { Constraint, RowTable, TableColumn } from '../../statement/rows/table.js';
import type { KeyedTable } from './point-plan.js';
import { kindOf, scaleOf } from './row-table.js';
import { eachToken, nameOf, sourceOf } from './tokens.js';

/** DuckDB writes a check with brackets around each comparison. */
const COMPARISON = /\((?:"[^"]+"|[\w.-]+) [<>]=? (?:"[^"]+"|[\w.-]+)\)/g;

/** `described` gives the catalog's rows of one kind, as `duckdb-catalog.ts` selects them. */
export function duckDbRowTable(table: TableName & KeyedTable, described: (kind: string) => string[][]): RowTable {
  const all = table.columns.map(({ name }) => name);
  const namesIn = (sql: string): string[] => {
    const mentioned = [...eachToken(sourceOf(sql))].map((token) => nameOf(token)?.toLowerCase());
    return all.filter((name) => mentioned.includes(name));
  };
  const columns = described('column').map(([, type = '', expression = '', nullable], index): TableColumn => {
    const kind = /^(?:FLOAT|DOUBLE)$/.test(type) ? 'float' : kindOf(table.columns[index]?.type ?? 0);
    // A default cannot name a column, so only a generated column follows any.
    const follows = namesIn(expression);
    return {
      name: all[index] as string,
      kind,
      type,
      scale: scaleOf(kind, type),
      isNullable: nullable === 'true',
      follows,
    };
  });
  const constraints = [...described('key'), ...described('constraint')].map(
    ([listed = '[]', name = '', check = '']) => {
      const names = [...new Set(JSON.parse(listed.toLowerCase()) as string[])];
      return { name, columns: names, kind: kindOfCheck(check, names) };
    },
  );
  const indexes = described('index').map(([expressions = '', name = '']): Constraint => {
    // The list quotes its items as strings where it likes.
    return { name, columns: all.filter((column) => expressions.toLowerCase().includes(column)), kind: 'other' };
  });
  return {
    schema: table.schema ?? '',
    name: table.name,
    columns,
    keys: table.keys,
    constraints: [...constraints, ...indexes],
    obstacle: described('trigger').length > 0 ? 'the table has a trigger' : undefined,
    version: '',
  };
}

function kindOfCheck(check: string, columns: readonly string[]): Constraint['kind'] {
  if (check === '' || !/^(?:[() ]|AND)*$/.test(check.replace(COMPARISON, ''))) return 'other';
  return columns.length === 1 && /^\(\S+ [<>]=? 0\)$/.test(check) ? 'zero-bound' : 'bounds';
}

/** DuckDB ignores the case even of quoted names. */
export function withFoldedNames(form: RowForm): RowForm {
  const fold = (key: string, value: unknown): unknown =>
    typeof value === 'string' && key !== 'command' && key !== 'obstacle' ? value.toLowerCase() : value;
  return JSON.parse(JSON.stringify(form, fold));
}
