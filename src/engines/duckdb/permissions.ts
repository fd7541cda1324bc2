import { SqlError } from '../../errors.js';
import { commandOf, startsQuery, WRITES } from './commands.js';
import { Cursor } from './cursor.js';

const words = (list: string): ReadonlySet<string> => new Set(list.split(' '));

const OTHERS = words('truncate comment copy export call checkpoint vacuum analyze show execute');
const OBJECTS = words('TABLE VIEW INDEX SEQUENCE SCHEMA TYPE MACRO FUNCTION TRIGGER');
const PRAGMAS = words('table_info database_size storage_info show_tables show_tables_expanded version');
const INSTANCE_WIDE = words('attach detach install load force import use connect disconnect');
const MISSING = words(
  'savepoint release rollback commit end abort declare fetch move close listen unlisten notify lock grant revoke do refresh reindex cluster discard',
);

/** Lets through only the kinds of statement that are known to leave the instance as it is. */
export function checkPermitted(cursor: Cursor): void {
  const verb = cursor.peek();
  if (startsQuery(verb) || WRITES.has(verb) || OTHERS.has(verb)) {
    if (verb === 'update' && cursor.peek(1) === 'extensions' && cursor.peek(2) !== 'set')
      throw denied('UPDATE EXTENSIONS');
  } else if (verb === 'create' || verb === 'drop' || verb === 'alter') {
    const { name } = commandOf(cursor.tokens.slice(cursor.at));
    if (/SECRET|PERSISTENT/.test(name)) throw denied(name);
    if (name !== 'SELECT' && !OBJECTS.has(name.split(' ')[1] as string)) throw missing(name);
  } else if (verb === 'pragma') {
    if (!PRAGMAS.has(cursor.peek(1)) || cursor.peek(2) === '=') throw denied('this PRAGMA');
  } else if (verb === 'explain' || verb === 'prepare') {
    const inner = innerStatement(cursor);
    // What runs inside these passes none of the checks that the first word leads to.
    if (['copy', 'export', 'explain', 'prepare', 'checkpoint'].includes(inner.peek()))
      throw missing(`${verb} ${inner.peek()}`);
    checkPermitted(inner);
  } else if (INSTANCE_WIDE.has(verb)) throw denied(verb.toUpperCase());
  else if (MISSING.has(verb)) throw missing(verb === 'rollback' ? 'ROLLBACK TO SAVEPOINT' : cursor.rest().slice(0, 40));
  else throw cursor.unexpected();
}

/** The statement inside an EXPLAIN or a PREPARE. */
export function innerStatement({ text, tokens }: Cursor): Cursor {
  const cursor = new Cursor(text, tokens);
  if (cursor.accept('prepare')) {
    cursor.name();
    if (cursor.peek() === '(') cursor.parenthesized();
    cursor.expect('as');
  } else {
    cursor.expect('explain');
    if (cursor.peek() === '(' && !startsQuery(cursor.peek(1))) cursor.parenthesized();
    while (cursor.accept('analyze') || cursor.accept('analyse'));
  }
  return new Cursor(text, tokens.slice(cursor.at));
}

function denied(what: string): SqlError {
  return new SqlError('42501', `permission denied for ${what}: all clients share the embedded DuckDB`);
}

function missing(what: string): SqlError {
  return new SqlError('0A000', `the embedded DuckDB does not support ${what}`);
}
