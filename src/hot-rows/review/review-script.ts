import { stripVTControlCharacters } from 'node:util';
import { truncate } from '../../catalog/text.js';
import type { Dialect, RowForm } from '../../statement/rows/form.js';
import { rowFormOf } from '../../statement/rows/read-form.js';
import { shownSql } from '../diagnosis/shown-sql.js';
import { adviceOnSet, withOptionsAsVariables } from './lock-timeout.js';
import { type Advice, adviceOn, lockThenUpdate, mayBeSameRow } from './rules.js';
import { type Piece, Unclosed } from './script-lexer.js';
import { statementsOf } from './script-statements.js';

const MAX_STATEMENT_LENGTH = 500;
/** Locking reads that are remembered until their transaction ends. */
const MAX_LOCKED = 64;
const MYSQL_SIGNS =
  /`\w|\bon\s+duplicate\s+key\b|^[ \t]*(?:delimiter\s|#)|;[ \t]*#|\w\\'\w|\/\*!|\binnodb|\bauto_increment\b|\blast_insert_id\b|@@\w|\bnow\(\d|= ?"[^"]*"(?! ?[-+.])/im;
/** Function bodies and COPY data, which may hold anything. */
const POSTGRES_SIGNS = /\b(?:as|do)\s+\$\w*\$|\bfrom\s+stdin\b/i;
/** A comment may be about the other server. */
const COMMENT = /--[^\n]*|\/\*(?!!)[^*]*\*\//g;

export interface Finding extends Advice {
  /** Of the statement's first word, counted from 1. */
  readonly line: number;
  readonly column: number;
  /** Without its passwords. */
  readonly statement: string;
}

/** A script that cannot be read to its end. */
export class BadScript extends Error {}

interface Spot {
  readonly advice: Advice;
  readonly tokens: readonly Piece[];
}

/** Without a dialect, the text's own signs choose one, and the other is tried if its quotes do not close. */
export function reviewScript(text: string, dialect?: Dialect): Finding[] {
  // Text from a log may have colour codes, and text from a web page no-break spaces, which a lexer takes for letters.
  const plain = stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/[^\S\n\t]/g, ' ');
  const script = Buffer.from(withOptionsAsVariables(plain));
  let failure: BadScript | undefined;
  for (const candidate of dialect ? [dialect] : likelyDialects(script.toString())) {
    const locate = locator(script);
    try {
      const spots = [...spotsIn(script, candidate, dialect === undefined)].sort((a, b) => startOf(a) - startOf(b));
      return spots.map((spot) => ({
        ...locate(startOf(spot)),
        ...spot.advice,
        statement: quote(script, spot, candidate),
      }));
    } catch (error) {
      if (!(error instanceof Unclosed)) throw error;
      const { line, column } = locate(error.offset);
      failure ??= new BadScript(`${line}:${column}: ${error.message}, when read as ${candidate}`);
    }
  }
  throw failure;
}

function likelyDialects(text: string): Dialect[] {
  const code = text.replace(COMMENT, ' ');
  return MYSQL_SIGNS.test(code) && !POSTGRES_SIGNS.test(code) ? ['mysql', 'postgres'] : ['postgres', 'mysql'];
}

function* spotsIn(script: Buffer, dialect: Dialect, triesBoth: boolean): Generator<Spot> {
  let locked: { readonly form: RowForm; readonly tokens: readonly Piece[] }[] = [];
  for (const { tokens, inRoutine } of statementsOf(script, dialect)) {
    const words = tokens.map(({ word }) => word || '?').join(' ');
    if (/^(?:begin|start transaction|commit|end|abort|rollback(?!.* to ))\b/.test(words)) locked = [];
    const timeout = adviceOnSet(script, tokens);
    if (timeout) yield { advice: timeout, tokens };
    const form =
      rowFormOf(tokens, dialect) ??
      (triesBoth ? rowFormOf(tokens, dialect === 'mysql' ? 'postgres' : 'mysql') : undefined);
    if (!form?.locks) continue;
    for (const advice of adviceOn(form, words)) yield { advice, tokens };
    // A stored program makes no round trip.
    if (form.command === 'SELECT' && !inRoutine) locked = [...locked.slice(-MAX_LOCKED), { form, tokens }];
    const read = locked.findLast((each) =>
      mayBeSameRow(each.form, form, (a, b) => mayEqual(script, each.tokens[a] as Piece, tokens[b] as Piece)),
    );
    if (!read) continue;
    locked = locked.filter((each) => each !== read);
    yield { advice: lockThenUpdate(read.form), tokens: read.tokens };
  }
}

/** Two placeholders are told apart only by their names: each statement numbers its own. */
function mayEqual(script: Buffer, ...pair: [Piece, Piece]): boolean {
  const [a, b] = pair.map(({ start, end }) => script.toString('utf8', start, end).replace(/['"]/g, ''));
  const parameters = pair.filter(({ value }) => value === 'parameter').length;
  const isNamed = (written = ''): boolean => /[a-z_]/i.test(written) && !/^%\w$|^@p\d+$/.test(written);
  return a === b || parameters === 1 || (parameters === 2 && !(isNamed(a) && isNamed(b)));
}

function startOf({ tokens }: Spot): number {
  return (tokens[0] as Piece).start;
}

function quote(script: Buffer, spot: Spot, dialect: Dialect): string {
  const written = script.toString('utf8', startOf(spot), spot.tokens.at(-1)?.end);
  return truncate(
    shownSql(written.slice(0, 2 * MAX_STATEMENT_LENGTH), dialect, false).replace(/\s+/g, ' '),
    MAX_STATEMENT_LENGTH,
  );
}

/** It must be asked for offsets in ascending order. */
function locator(script: Buffer): (offset: number) => Pick<Finding, 'line' | 'column'> {
  let [at, line, column] = [0, 1, 1];
  return (offset): Pick<Finding, 'line' | 'column'> => {
    for (const character of script.toString('utf8', at, offset)) {
      if (character === '\n') [line, column] = [line + 1, 1];
      else column++;
    }
    at = offset;
    return { line, column };
  };
}
