import type { Dialect } from '../../statement/rows/form.js';
import { words } from '../../statement/words.js';
import { TIMEOUT_VARIABLE } from './lock-timeout.js';
import { Routine } from './routine.js';
import { lexScript, type Piece, Unclosed } from './script-lexer.js';

/** The rest of a longer statement, such as a dump's INSERT, is not kept. No statement on one row is so long. */
const MAX_TOKENS = 2001;
/** After these, the word UPDATE begins no statement that runs. */
const BEFORE_A_CLAUSE = words('for key on of before after or grant revoke explain , .');
const ENDS_TRANSACTION = words('begin start commit rollback');
const DOLLAR_TAG = /^\$[^$]*\$/;

export interface ScriptStatement {
  readonly tokens: readonly Piece[];
  readonly inRoutine: boolean;
}

/** The statements of a script and of the stored programs that it defines. They need no semicolons between them. */
export function* statementsOf(script: Buffer, dialect: Dialect): Generator<ScriptStatement> {
  let tokens: Piece[] = [];
  let brackets = 0;
  let routine: Routine | undefined;
  function* finish(next: Piece[]): Generator<ScriptStatement> {
    if (tokens.length > 0) yield { tokens: routine?.bind(tokens) ?? tokens, inRoutine: routine !== undefined };
    tokens = next;
  }
  function* take(piece: Piece, isInBody: boolean): Generator<ScriptStatement> {
    const { word } = piece;
    routine?.see(piece);
    if (word === ';') {
      yield* finish([]);
      brackets = 0;
      if (!isInBody && (piece.isDelimiter || !routine?.isInBlock)) routine = undefined;
      return;
    }
    if (!routine && Routine.beginsAt(tokens, word)) routine = new Routine();
    if (brackets === 0 && tokens.length > 1 && beginsStatement(tokens, piece)) yield* finish(tokens.splice(-1));
    if (word === '(' || word === ')') brackets = Math.max(0, brackets + (word === '(' ? 1 : -1));
    if (tokens.length < MAX_TOKENS) tokens.push(piece);
  }
  for (const piece of lexScript(script, dialect)) {
    const body = routine && dialect === 'postgres' ? bodyOf(script, piece) : undefined;
    if (!body) yield* take(piece, false);
    for (const inner of body ?? []) yield* take(inner, true);
  }
  yield* finish([]);
}

/** Whether the last of `tokens` begins a statement, going by the token before it and the one after. */
function beginsStatement(tokens: readonly Piece[], next: Piece): boolean {
  const { word, beginsLine } = tokens.at(-1) as Piece;
  if (BEFORE_A_CLAUSE.has((tokens.at(-2) as Piece).word)) return false;
  if (word === 'update') return next.name !== undefined && next.word !== 'set';
  if (word === TIMEOUT_VARIABLE) return beginsLine && tokens[0]?.word !== 'set';
  if (word === 'insert') return next.word === 'into';
  if (word === 'select' || word === 'delete') return true;
  if (word === 'set') return beginsLine && /^(?:global|session|persist|@@|innodb_lock_wait_timeout)$/.test(next.word);
  return beginsLine && ENDS_TRANSACTION.has(word) && (next.beginsLine || /^(?:transaction|work)$/.test(next.word));
}

/** The tokens in a dollar-quoted string, between two semicolons. A body in another language than SQL may have none. */
function bodyOf(script: Buffer, piece: Piece): Piece[] | undefined {
  const tag =
    piece.value === 'string'
      ? DOLLAR_TAG.exec(script.toString('latin1', piece.start, piece.start + 66))?.[0]
      : undefined;
  if (tag === undefined) return undefined;
  const from = piece.start + tag.length;
  const fence: Piece = { ...piece, word: ';', value: undefined };
  try {
    const inner = [...lexScript(script.subarray(from, piece.end - tag.length), 'postgres')];
    return [fence, ...inner.map((each) => ({ ...each, start: each.start + from, end: each.end + from })), fence];
  } catch (error) {
    if (error instanceof Unclosed) return undefined;
    throw error;
  }
}
