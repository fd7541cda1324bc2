import { SqlError } from '../../errors.js';

const partitionsOf = (path: string): string[] =>
  path
    .split('/')
    .slice(0, -1)
    .filter((part) => part.includes('='));

/** DuckDB decides from all the files whether their folders are hive partitions, so fewer files could decide otherwise. */
export function checkPartitions(paths: readonly string[]): void {
  const keysOf = (path: string): string =>
    path.includes('=')
      ? partitionsOf(path)
          .map((part) => part.replace(/=[^=?\n]*$/, '='))
          .join('/')
      : '';
  const first = keysOf(paths[0] ?? '');
  const other = paths.find((path) => keysOf(path) !== first);
  if (other !== undefined) throw new SqlError('0A000', `${paths[0]} and ${other} have different partition keys`);
}

/** A null has no say in the type that DuckDB gives a partition column, though on its own it looks like text. */
export function nullPartitions(path: string): boolean[] {
  return partitionsOf(path).map((part) => /=(null|__HIVE_DEFAULT_PARTITION__|)$/i.test(part));
}
