import { GatewayError } from '../../errors.js';
import type { Statement, TransactionControl } from '../engine.js';
import { Cursor } from './cursor.js';
import { bare, type Token, tokenize } from './lexer.js';

export function splitStatements(text: string): Statement[] {
  const groups: Token[][] = [[]];
  for (const token of tokenize(text)) {
    if (bare(token) === ';') groups.push([]);
    else groups.at(-1)?.push(token);
  }
  return groups
    .filter((tokens) => tokens.length > 0)
    .map((tokens) => ({
      text: text.slice(tokens[0]?.start, tokens.at(-1)?.end),
      control: transactionControl(new Cursor(text, tokens)),
    }));
}

function transactionControl(cursor: Cursor): TransactionControl | undefined {
  if (cursor.accept('start', 'transaction')) {
    return { action: 'begin', command: 'START TRANSACTION', readOnly: transactionModes(cursor) };
  }
  const verb = bare(cursor.next());
  if (!cursor.accept('work')) cursor.accept('transaction');
  if (verb === 'begin') return { action: 'begin', command: 'BEGIN', readOnly: transactionModes(cursor) };
  // Other forms, such as ROLLBACK TO, are refused when their turn comes.
  cursor.accept('and', 'no', 'chain');
  if (!cursor.done) return undefined;
  if (verb === 'commit' || verb === 'end') return { action: 'commit', command: 'COMMIT' };
  if (verb === 'rollback' || verb === 'abort') return { action: 'rollback', command: 'ROLLBACK' };
  return undefined;
}

/** Reads them to the end, and says whether they ask for READ ONLY, READ WRITE or neither. */
export function transactionModes(cursor: Cursor): boolean | undefined {
  let readOnly: boolean | undefined;
  while (!cursor.done) {
    if (cursor.accept('read', 'only')) readOnly = true;
    else if (cursor.accept('read', 'write')) readOnly = false;
    else if (cursor.accept('isolation', 'level')) {
      if (cursor.accept('serializable')) throw notSerializable();
      if (!cursor.accept('read', 'committed') && !cursor.accept('read', 'uncommitted')) {
        cursor.expect('repeatable', 'read');
      }
    } else if (!cursor.accept('not', 'deferrable')) cursor.expect('deferrable');
    cursor.accept(',');
  }
  return readOnly;
}

export function notSerializable(): GatewayError {
  return new GatewayError('not-supported', 'DuckDB has no SERIALIZABLE isolation: transactions are REPEATABLE READ');
}

const WRITES: ReadonlySet<string> = new Set(['insert', 'update', 'delete', 'merge']);
const QUERIES: ReadonlySet<string> = new Set(
  '( select with from values table pivot unpivot pivot_wider pivot_longer describe desc summarize'.split(' '),
);
const MODIFIERS: ReadonlySet<string> = new Set('or replace temp temporary unique unlogged recursive local'.split(' '));

export interface Command {
  /** The tag's words. */
  readonly name: string;
  readonly returnsRows: boolean;
  /** A query that may have a write in its WITH. */
  readonly mayWrite?: boolean;
}

export function commandOf(tokens: readonly Token[]): Command {
  const outer = outerWords(tokens);
  const first = bare(tokens[0]);
  const verb = first === 'with' ? (outer.find((word) => WRITES.has(word) || word === 'select') ?? first) : first;
  if (QUERIES.has(verb)) {
    const mayWrite = tokens.some((token, at) => WRITES.has(bare(token)) && /^[()]$/.test(bare(tokens[at - 1])));
    return { name: 'SELECT', returnsRows: true, mayWrite };
  }
  if (WRITES.has(verb)) return { name: verb.toUpperCase(), returnsRows: outer.includes('returning') };
  if (verb === 'truncate') return { name: 'TRUNCATE TABLE', returnsRows: false };
  if (verb === 'create' || verb === 'drop' || verb === 'alter') {
    const object = outer.slice(1).find((word) => !MODIFIERS.has(word)) ?? '';
    const fromQuery = verb === 'create' && object === 'table' && outer.includes('as');
    return { name: fromQuery ? 'SELECT' : `${verb} ${object}`.toUpperCase(), returnsRows: false };
  }
  return { name: verb.toUpperCase(), returnsRows: ['show', 'explain', 'call', 'pragma'].includes(verb) };
}

export function startsQuery(word: string): boolean {
  return QUERIES.has(word);
}

/** The keywords outside all parentheses. */
function outerWords(tokens: readonly Token[]): string[] {
  const words: string[] = [];
  let depth = 0;
  for (const token of tokens) {
    depth += Number(bare(token) === '(') - Number(bare(token) === ')');
    if (depth === 0 && token.kind === 'word') words.push(token.value);
  }
  return words;
}
