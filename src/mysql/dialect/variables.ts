import { words } from '../../statement/words.js';
import { foldedNameAt, type Tokens, wordAt } from './tokens.js';

export const SCOPES = words('session local global persist persist_only');
export const INSERT_ID_VARIABLES = words('last_insert_id identity');

export interface SystemVariable {
  readonly scope: string | undefined;
  /** In lower case. */
  readonly name: string;
  readonly next: number;
}

/** Reads `[scope.]name[.name]`, as it stands after `@@`. */
export function systemVariableAt(tokens: Tokens, from: number): SystemVariable | undefined {
  const parts: string[] = [];
  let at = from - 1;
  do {
    const part = foldedNameAt(tokens, at + 1);
    if (part === undefined) return undefined;
    parts.push(part);
    at += 2;
  } while (wordAt(tokens, at) === '.' && parts.length < 3);
  const scope = parts.length > 1 && SCOPES.has(parts[0] as string) ? parts.shift() : undefined;
  return { scope, name: parts.join('.'), next: at };
}

export function isOfSession(scope: string | undefined): boolean {
  return scope === undefined || scope === 'session' || scope === 'local';
}
