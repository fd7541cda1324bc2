import type { Cursor } from '../engines/duckdb/cursor.js';
import { fold, isName } from '../engines/duckdb/lexer.js';
import { SqlError } from '../errors.js';
import { isKind, type KindName } from './definition.js';

const MAX_NAME_BYTES = 63;

export interface CreateIndex {
  readonly verb: 'create';
  readonly name: string;
  readonly ifNotExists: boolean;
  readonly kind: KindName;
  /** Folded. */
  readonly view: readonly string[];
  readonly column: string;
}

export interface DropIndex {
  readonly verb: 'drop';
  readonly names: readonly string[];
  readonly ifExists: boolean;
}

export type IndexCommand =
  | CreateIndex
  | DropIndex
  | { readonly verb: 'update'; readonly name: string }
  | { readonly verb: 'show'; readonly name: string | undefined }
  /** One of DuckDB's own, on a table. */
  | { readonly verb: 'create-on-table'; readonly name: string };

/** Undefined for any other statement. A DROP INDEX may turn out to be DuckDB's. */
export function indexCommandOf(cursor: Cursor): IndexCommand | undefined {
  if (cursor.accept('show', 'index') || cursor.accept('show', 'indexes')) {
    const name = cursor.done ? undefined : indexName(cursor);
    cursor.finish();
    return { verb: 'show', name };
  }
  // With more, it is an update of a table named index.
  if (cursor.tokens.length === 3 && cursor.accept('update', 'index'))
    return { verb: 'update', name: indexName(cursor) };
  if (cursor.accept('drop', 'index')) return readDrop(cursor);
  const isUnique = cursor.accept('create', 'unique', 'index');
  return isUnique || cursor.accept('create', 'index') ? readCreate(cursor, isUnique) : undefined;
}

const indexName = (cursor: Cursor): string => cursor.name().toLowerCase();

function readDrop(cursor: Cursor): DropIndex | undefined {
  const ifExists = cursor.accept('if', 'exists');
  if (!isName(cursor.tokens[cursor.at])) return undefined;
  const names = cursor.list(() => indexName(cursor));
  if (!cursor.accept('cascade')) cursor.accept('restrict');
  return cursor.done ? { verb: 'drop', names, ifExists } : undefined;
}

/** USING may also follow the view, as in PostgreSQL. */
function readCreate(cursor: Cursor, isUnique: boolean): IndexCommand | undefined {
  const ifNotExists = cursor.accept('if', 'not', 'exists');
  if (!isName(cursor.tokens[cursor.at]) || !['using', 'on'].includes(cursor.peek(1))) return undefined;
  const name = indexName(cursor);
  const early = cursor.accept('using') ? indexName(cursor) : undefined;
  cursor.expect('on');
  if (early === undefined && !isName(cursor.tokens[cursor.at])) return undefined;
  const view = [fold(cursor.name())];
  while (cursor.accept('.')) view.push(fold(cursor.name()));
  const kind = early ?? (cursor.accept('using') ? indexName(cursor) : '');
  if (!isKind(kind)) {
    if (early === undefined) return { verb: 'create-on-table', name };
    throw new SqlError('42704', `there is no kind of index "${kind}"`, { hint: 'Use bloom, minmax or bitmap.' });
  }
  if (isUnique) throw new SqlError('0A000', `a ${kind} index cannot be unique`);
  if (name === '' || Buffer.byteLength(name) > MAX_NAME_BYTES) {
    throw new SqlError('42602', `the name of a file index takes 1 to ${MAX_NAME_BYTES} bytes`);
  }
  cursor.expect('(');
  const column = fold(cursor.name());
  if (cursor.peek() === ',' || cursor.peek() === '(')
    throw new SqlError('0A000', 'a file index takes one plain column');
  cursor.expect(')');
  cursor.finish();
  return { verb: 'create', name, ifNotExists, kind, view, column };
}
