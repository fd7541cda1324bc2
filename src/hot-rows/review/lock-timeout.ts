import { type Advice, adviceOnTimeout } from './rules.js';
import type { Piece } from './script-lexer.js';

export const TIMEOUT_VARIABLE = 'innodb_lock_wait_timeout';
const OPTION_NAME = /^([ \t]*)(?:loose[-_])?innodb[-_]lock[-_]wait[-_]timeout(?=[ \t]*=)/gm;

/** An option file may spell the variable with dashes or a `loose` prefix. Every offset stays as it is. */
export function withOptionsAsVariables(text: string): string {
  return text.replace(OPTION_NAME, (written, indent: string) => (indent + TIMEOUT_VARIABLE).padEnd(written.length));
}

/** For a SET statement in any scope, or a line of a server's option file. */
export function adviceOnSet(script: Buffer, tokens: readonly Piece[]): Advice | undefined {
  if (tokens[0]?.word !== 'set' && tokens[0]?.word !== TIMEOUT_VARIABLE) return undefined;
  const seconds = tokens.flatMap(({ name }, at) => {
    const value = tokens[at + 2];
    const isSet = name?.toLowerCase() === TIMEOUT_VARIABLE && /^(?::?=|to)$/.test(tokens[at + 1]?.word ?? '');
    return isSet && value?.value === 'number' ? [Number(script.toString('latin1', value.start, value.end))] : [];
  });
  return adviceOnTimeout(Math.max(...seconds));
}
