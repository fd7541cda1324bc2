import { SqlError } from '../../errors.js';
import { Cursor } from '../duckdb/cursor.js';
import { bare, type Token, tokenize } from '../duckdb/lexer.js';
import type { Statement, TransactionControl } from '../engine.js';
import type { Locate } from './errors.js';

/** What a statement may do. `session` changes only what Trino's headers carry. */
export type Effect = 'read' | 'session' | 'write' | 'explained write';

export function isWrite(effect: Effect): boolean {
  return effect === 'write' || effect === 'explained write';
}

const words = (text: string): ReadonlySet<string> => new Set(text.split(' '));
const READS = words('( select with values table show describe desc explain');
const SESSION_CHANGES = words('set reset use prepare deallocate');
const WRITES = words(
  'insert update delete merge create refresh execute alter drop truncate comment analyze call grant revoke deny',
);

export function splitStatements(text: string): Statement[] {
  const all = tokenize(text);
  refuseNestedComments(text, all);
  const statements: Statement[] = [];
  for (let at = 0, from = 0, start = 0, offset = 0; at <= all.length; at++) {
    if (at < all.length && bare(all[at]) !== ';') continue;
    const tokens = all.slice(from, at);
    const end = all[at]?.start ?? text.length;
    const own = text.slice(start, end);
    if (tokens.length > 0) statements.push({ text: own, offset, control: controlOf(new Cursor(text, tokens)) });
    if (at < all.length) [from, start, offset] = [at + 1, end + 1, offset + [...own].length + 1];
  }
  return statements;
}

/** PostgreSQL's comments nest and Trino's do not, so queues would judge another statement than the one that runs. */
function refuseNestedComments(text: string, tokens: readonly Token[]): void {
  if (!text.includes('/*')) return;
  for (let at = 0; at <= tokens.length; at++) {
    const gap = text.slice(tokens[at - 1]?.end ?? 0, tokens[at]?.start);
    for (const [, comment] of gap.matchAll(/--[^\r\n]*|\/\*(.*?\*)\//gs)) {
      if (comment?.includes('/*')) throw new SqlError('42601', 'a comment for Trino cannot hold /*');
    }
  }
}

function controlOf(cursor: Cursor): TransactionControl | undefined {
  if (cursor.accept('start', 'transaction'))
    return { action: 'begin', command: 'START TRANSACTION', ...modesOf(cursor) };
  const verb = bare(cursor.next());
  if (!cursor.accept('work')) cursor.accept('transaction');
  if (verb === 'begin') return { action: 'begin', command: 'BEGIN', ...modesOf(cursor) };
  if (!cursor.done) return undefined;
  if (verb === 'commit' || verb === 'end') return { action: 'commit', command: 'COMMIT' };
  return verb === 'rollback' || verb === 'abort' ? { action: 'rollback', command: 'ROLLBACK' } : undefined;
}

export const ISOLATION_LEVELS: readonly string[] = [
  'read uncommitted',
  'read committed',
  'repeatable read',
  'serializable',
];

export function modesOf(cursor: Cursor): Pick<TransactionControl, 'readOnly' | 'isolation'> {
  let readOnly: boolean | undefined;
  let isolation: string | undefined;
  for (; !cursor.done; cursor.accept(',')) {
    if (cursor.accept('read', 'only')) readOnly = true;
    else if (cursor.accept('read', 'write')) readOnly = false;
    else if (!cursor.accept('not', 'deferrable')) {
      cursor.expect('isolation', 'level');
      isolation = ISOLATION_LEVELS.find((level) => cursor.accept(...level.split(' ')));
      if (!isolation) throw cursor.unexpected();
    }
  }
  return { readOnly, isolation };
}

export function isKnownVerb(verb: string): boolean {
  return [READS, SESSION_CHANGES, WRITES].some((verbs) => verbs.has(verb));
}

/** Whatever is not known to be less is a write. `prepared` gives the effect of what EXECUTE names. */
export function effectOf(tokens: readonly Token[], prepared: (name: string) => Effect | undefined): Effect {
  const [verb, second] = [bare(tokens[0]), bare(tokens[1])];
  if (verb === 'explain' && second === 'analyze') {
    const inner = effectOf(tokens.slice(bare(tokens[2]) === 'verbose' ? 3 : 2), prepared);
    return inner === 'read' ? inner : 'explained write';
  }
  if (verb === 'execute') {
    if (second === 'immediate' && tokens[2]?.kind === 'string') return effectOf(tokenize(tokens[2].value), prepared);
    return prepared(tokens[1]?.value ?? '') ?? 'write';
  }
  if (SESSION_CHANGES.has(verb)) return 'session';
  return READS.has(verb) ? 'read' : 'write';
}

/** For a text that Trino is given from line `firstLine` on, with `indent` characters before it. */
export function locateIn(text: string, firstLine = 1, indent = 0): Locate {
  return (line, column) => {
    const lines = text.split('\n');
    const index = line - firstLine;
    const own = column - (index === 0 ? indent : 0);
    if (index < 0 || index >= lines.length || own < 1) return undefined;
    return lines.slice(0, index).reduce((sum, each) => sum + [...each].length + 1, own);
  };
}
