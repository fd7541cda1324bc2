import { quote } from '../../../mysql/login/text-query.js';
import { groupBy, largestFirst } from '../group-by.js';
import { type Connection, tryToAsk } from './connection.js';
import type { InnodbLock } from './innodb.js';

/** Indexes whose columns are looked up. A row in another goes by the index's name. */
const MAX_INDEXES = 20;
const VALUE = /'(?:[^'\\]|\\.|'')*'|[^,\s]+/gs;

/** Gives a function that names a lock's row, as `id = 1`. */
export async function rowNamer(
  connection: Connection,
  locks: readonly InnodbLock[],
): Promise<(lock: InnodbLock) => string | null> {
  const columns = new Map<string, string[]>();
  const onRows = locks.filter(({ data }) => data !== null);
  for (const [lock] of largestFirst(groupBy(onRows, indexOf)).slice(0, MAX_INDEXES)) {
    const { schema, table, index } = lock as InnodbLock;
    const rows = await tryToAsk(
      connection,
      `SELECT COLUMN_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = ${quote(schema)}
       AND TABLE_NAME = ${quote(table)} AND INDEX_NAME = ${quote(`${index}`)} ORDER BY SEQ_IN_INDEX`,
    );
    columns.set(indexOf(lock as InnodbLock), rows?.map(([name]) => name ?? 'expression') ?? []);
  }
  return (lock): string | null => {
    const { index, data } = lock;
    if (data === null) return null;
    if (data.startsWith('supremum')) return `the gap at the end of a page of index ${index}`;
    // A secondary index has the primary key's values after its own.
    const names = columns.get(indexOf(lock)) ?? [];
    const values = data.match(VALUE) ?? [];
    if (names.length === 0 || values.length < names.length) return `${index} (${data})`;
    return names.map((name, at) => `${name} = ${values[at]}`).join(', ');
  };
}

function indexOf({ schema, table, index }: InnodbLock): string {
  return `${schema}\0${table}\0${index}`;
}
