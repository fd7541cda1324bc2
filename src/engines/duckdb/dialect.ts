import { quotedString } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import { commandOf } from './commands.js';
import { Cursor } from './cursor.js';
import { applyEdits, bare, constantOf, type Edit, type Token } from './lexer.js';
import { innerStatement } from './permissions.js';
import { definitionOf, SERVER_VERSION } from './setting-definitions.js';
import type { Settings } from './settings.js';

/** Functions that PostgreSQL's clients expect. Being temporary, they are the session's own and are never stored. */
export function sessionMacros(user: string, pid: number, duckDbVersion: string): string {
  const name = quotedString(user);
  const macros = [
    ...['current_user', 'session_user', 'current_role', 'user'].map((macro) => `"${macro}"() AS ${name}`),
    `version() AS ${quotedString(`PostgreSQL ${SERVER_VERSION} (Sluice, DuckDB ${duckDbVersion})`)}`,
    `pg_backend_pid() AS ${pid}`,
    `pg_get_userbyid(role) AS ${name}`,
    `pg_table_is_visible(relation) AS relation IN (
       SELECT c.oid FROM pg_catalog.pg_class c WHERE c.relnamespace IN (
         SELECT oid FROM duckdb_schemas() WHERE list_contains(current_schemas(true), schema_name)))`,
  ];
  return macros.map((macro) => `CREATE TEMP MACRO ${macro}`).join(';');
}

export interface Translation {
  readonly text: string;
  /** A setting's value is written into the text. */
  readonly readsSettings: boolean;
}

/** Rewrites the few PostgreSQL spellings that DuckDB lacks or reads otherwise. */
export function translate(text: string, tokens: readonly Token[], settings: Settings): Translation {
  const edits: Edit[] = [];
  let readsSettings = false;
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    const ahead = (count: number): string => bare(tokens[at + count]);
    const replace = (count: number, by: string): void => {
      at += count - 1;
      edits.push({ start: token.start, end: (tokens[at] as Token).end, text: ` ${by} ` });
    };
    if (token.kind === 'string' && (ahead(1) === '::' || ahead(1) === 'as') && ahead(2) === 'bytea') {
      // DuckDB's \x stands for one byte only.
      const hex = /^\\x([\da-f]*)$/i.exec(constantOf(text, token))?.[1];
      const isCast = ahead(1) === '::' || (ahead(-1) === '(' && ahead(-2).endsWith('cast'));
      if (hex !== undefined && isCast) replace(1, `from_hex('${hex}')`);
    } else if (ahead(0) === 'pg_catalog' && ahead(1) === '.') {
      if (ahead(3) === '(' || ahead(-1) === '::') replace(2, '');
    } else if (ahead(0) === 'collate' && ahead(1) === 'pg_catalog' && ahead(3) === 'default') {
      replace(4, '');
    } else if (ahead(0) === 'operator' && ahead(2) === 'pg_catalog' && ahead(4) === '~' && ahead(5) === ')') {
      replace(6, '~');
    } else if (ahead(0) === 'current_setting' && ahead(1) === '(' && tokens[at + 2]?.kind === 'string') {
      const name = tokens[at + 2]?.value as string;
      const length = ahead(3) === ')' ? 4 : ahead(3) === ',' && ahead(4) === 'true' && ahead(5) === ')' ? 6 : 0;
      if (length === 0 || definitionOf(name) === undefined) continue;
      if (!readsSettings && isKept(text, tokens)) throw settingNotKept(name);
      const value = length === 4 ? settings.get(name) : settings.find(name);
      readsSettings = true;
      replace(length, `CAST(${value === undefined ? 'NULL' : quotedString(value)} AS VARCHAR)`);
    }
  }
  return { text: applyEdits(text, edits), readsSettings };
}

/** Its expressions are evaluated later, perhaps for other clients. Those of CREATE TABLE AS are not. */
function isKept(text: string, tokens: readonly Token[]): boolean {
  const statement = bare(tokens[0]) === 'explain' ? innerStatement(new Cursor(text, tokens)).tokens : tokens;
  return /^(CREATE|ALTER|PREPARE)/.test(commandOf(statement).name);
}

function settingNotKept(name: string): SqlError {
  return new SqlError('0A000', 'current_setting cannot stand in a definition or a PREPARE on the embedded DuckDB', {
    detail: `It would keep the value that "${name}" has now, for every later use.`,
  });
}
