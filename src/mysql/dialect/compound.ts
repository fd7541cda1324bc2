import { words } from '../../statement/words.js';
import { Kind } from './lexer.js';
import { closerOf, phraseAt, qualifiedNameAt, skipWords, type Tokens, wordAt } from './tokens.js';

/** Is given each simple statement and each condition of a body, as a range of tokens. */
export type Visit = (from: number, to: number, isCondition: boolean) => void;

const THEN = words('then');
const LOOP_STARTS = words('do loop');
const BLOCK_STARTS = words('if case loop while repeat for');
const BODY_STARTS = words('begin if case loop while repeat for return as is');
const CHARACTERISTICS = words(`
  comment language sql not deterministic contains no reads modifies data security definer invoker`);
const MODIFIERS = words('or replace aggregate temporary unique fulltext spatial online offline ignore');
const NOTHING = words(';');

/** The index of the word that says what a CREATE, ALTER or DROP is about. */
export function objectIndex(tokens: Tokens, verb: number): number {
  let at = verb + 1;
  for (;;) {
    at = skipWords(tokens, at, MODIFIERS);
    const word = wordAt(tokens, at);
    if (word !== 'definer' && word !== 'algorithm' && word !== 'sql') return at;
    at += 3;
    if (tokens[at]?.kind === Kind.UserVariable) at++;
    else if (phraseAt(tokens, at, 2) === '( )') at += 2;
  }
}

/** MariaDB runs these outside stored programs too. */
export function startsBlock(tokens: Tokens, at: number): boolean {
  const word = wordAt(tokens, at);
  if (word === 'begin') return phraseAt(tokens, at + 1, 2) === 'not atomic';
  return BLOCK_STARTS.has(word) || (wordAt(tokens, at + 1) === ':' && tokens[at]?.name !== undefined);
}

/** The index of the first of these words that is no part of a CASE expression, or else of the next semicolon. */
function endOf(tokens: Tokens, from: number, wanted: ReadonlySet<string> = NOTHING): number {
  let cases = 0;
  for (let at = from; at < tokens.length; at++) {
    const word = wordAt(tokens, at);
    if (word === ';' || (cases === 0 && wanted.has(word))) return at;
    if (word === 'case') cases++;
    else if (word === 'end' && cases > 0) cases--;
  }
  return tokens.length;
}

const OPEN = words('(');
const EACH = words('each');
const DO = words('do');

/** Where the body of the stored program that is defined at `start` begins. Undefined for any other statement. */
function bodyStart(tokens: Tokens, start: number): number | undefined {
  if (wordAt(tokens, start) !== 'create' && wordAt(tokens, start) !== 'alter') return undefined;
  const objectAt = objectIndex(tokens, start);
  const object = wordAt(tokens, objectAt);
  if (object === 'package') return objectAt;
  const markers = object === 'event' ? DO : object === 'trigger' ? EACH : OPEN;
  if (markers === OPEN && object !== 'procedure' && object !== 'function') return undefined;
  let nameAt = objectAt + 1;
  if (wordAt(tokens, nameAt) === 'if') nameAt += 3;
  let at = endOf(tokens, qualifiedNameAt(tokens, nameAt)?.next ?? nameAt, markers);
  if (!markers.has(wordAt(tokens, at))) return undefined;
  if (object === 'event') return at + 1;
  if (object === 'trigger') return /^(?:follows|precedes)$/.test(wordAt(tokens, at + 2)) ? at + 4 : at + 2;
  at = closerOf(tokens, at) + 1;
  if (object === 'procedure') {
    while (CHARACTERISTICS.has(wordAt(tokens, at)) || (tokens[at]?.kind ?? Kind.End) <= Kind.String) at++;
    return at;
  }
  while (at < tokens.length && !BODY_STARTS.has(wordAt(tokens, at)) && wordAt(tokens, at) !== ';') at++;
  return at;
}

/** The index after the conditions of `DECLARE … HANDLER FOR`. */
function handlerBody(tokens: Tokens, declare: number): number {
  let at = declare + 3;
  do {
    const word = wordAt(tokens, ++at);
    if (word === 'sqlstate' && wordAt(tokens, at + 1) === 'value') at++;
    at += word === 'sqlstate' || word === 'not' ? 2 : 1;
  } while (wordAt(tokens, at) === ',');
  return at;
}

/**
 * Follows one statement of a stored program to the semicolon that ends it. Only the first word of a statement can
 * open or close a block, since BEGIN and END can be columns, and IF and REPEAT functions.
 */
export function walkBody(tokens: Tokens, from: number, visit?: Visit): number {
  let depth = 0;
  let at = from;
  const condition = (ends: ReadonlySet<string>): void => {
    const end = endOf(tokens, at + 1, ends);
    visit?.(at + 1, end, true);
    at = wordAt(tokens, end) === ';' ? end : end + 1;
  };
  while (at < tokens.length) {
    const word = wordAt(tokens, at);
    if (wordAt(tokens, at + 1) === ':' && word !== ';') at += 2;
    else if (word === 'begin' || word === 'loop' || word === 'repeat') {
      depth++;
      at += phraseAt(tokens, at + 1, 2) === 'not atomic' ? 3 : 1;
    } else if (BLOCK_STARTS.has(word)) {
      depth++;
      condition(word === 'while' || word === 'for' ? LOOP_STARTS : THEN);
    } else if (word === 'elseif' || word === 'when') condition(THEN);
    else if (word === 'else') at++;
    else if (word === 'declare' && phraseAt(tokens, at + 2, 2) === 'handler for') at = handlerBody(tokens, at);
    else {
      const end = endOf(tokens, at);
      if (word === 'until') visit?.(at + 1, end, true);
      if (word === 'end' || word === 'until') depth--;
      else if (end > at) visit?.(at, end, false);
      if (depth <= 0) return end;
      at = end + 1;
    }
  }
  return tokens.length;
}

/**
 * The index of the semicolon that ends the statement at `start`, or the number of tokens.
 * Undefined for the blocks of MariaDB's Oracle mode, which are not followed.
 */
export function statementEnd(tokens: Tokens, start: number): number | undefined {
  if (startsBlock(tokens, start)) return walkBody(tokens, start);
  const first = wordAt(tokens, start);
  const body = bodyStart(tokens, start);
  if (body !== undefined) return /^(?:as|is|package)$/.test(wordAt(tokens, body)) ? undefined : walkBody(tokens, body);
  // An empty statement is a syntax error, which the statement after it must not escape.
  const end = endOf(tokens, skipWords(tokens, start, NOTHING));
  return first === 'declare' || (first === 'begin' && end > start + 2) ? undefined : end;
}
