import { bare, isName, type Token } from './lexer.js';

/** DuckDB names a column without an alias by its whole expression; PostgreSQL by its function, or `?column?`. */
export function columnNamer(tokens: readonly Token[]): (name: string) => string {
  const isStar = (token: Token, at: number): boolean =>
    bare(token) === '*' && ['select', 'distinct', 'returning', ',', '.'].includes(bare(tokens[at - 1]));
  const lists = ['select', 'with', 'insert', 'update', 'delete'].includes(bare(tokens[0]));
  // Any name at all may be a table's own, unless the statement spells out its columns.
  if (!lists || tokens.some(isStar)) return (name) => name;
  let written: ReadonlySet<string> | undefined;
  return (name) => {
    if (/^[a-z_]\w*$/.test(name)) return name;
    written ??= new Set(tokens.filter(isName).map((token) => token.value.toLowerCase()));
    if (name !== 'NULL' && written.has(name.toLowerCase())) return name;
    const called = /^(?:CAST\()*(?:\w+\.)?"?([a-z_]\w*)"?(?:\(| AS )/.exec(name.replace(/^COALESCE/, 'coalesce'))?.[1];
    return called === 'count_star' ? 'count' : (called ?? '?column?');
  };
}
