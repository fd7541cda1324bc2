import { realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { SqlError } from '../../errors.js';
import { Cursor } from './cursor.js';
import { bare, type Token } from './lexer.js';

// DuckDB confines SQL to the allowed folders, but makes an exception for the database's own file, its
// write-ahead log and its spill folder. This closes that gap, which takes seeing each path before it is used.

const READERS =
  /^(read_(blob|text|csv|csv_auto|(nd)?json(_objects)?(_auto)?|parquet|duckdb|single_\w+_file)|parquet_(scan|schema|\w*metadata|bloom_probe)|sniff_csv|glob)$/;
/** They run SQL from a string, where no path can be seen, or act on the whole instance. */
const FORBIDDEN =
  /^(query|query_table|json_execute_serialized_sql|arrow_scan\w*|force_checkpoint|truncate_duckdb_logs|(register|deregister|create|destroy)_external_resource\w*)$/;
const CHARACTER_ESCAPE = /\\(?:([0-7]{1,3})|(x[\da-fA-F]{1,2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})|(.))/g;
/** After these, a name before a parenthesis is a table with its columns. */
const BEFORE_TABLES: readonly string[] = ['into', 'exists', 'references', 'overwrite'];
const BEFORE_RELATIONS: readonly string[] = ['on', 'copy', 'with', 'recursive', 'view', 'table', 'as'];

export interface FileRules {
  /** The database's own. */
  readonly file: string;
  readonly allowed: readonly string[];
}

export async function checkFileAccess(
  text: string,
  tokens: readonly Token[],
  { file, allowed }: FileRules,
): Promise<void> {
  checkSpillFolder(tokens, `${basename(file)}.tmp`);
  for (const path of new Set(pathsOf(new Cursor(text, tokens)))) {
    const plain = isAbsolute(path) && !path.includes('\\') && !path.split(sep).includes('..');
    const [real, folders] = await Promise.all([realPath(path), Promise.all(allowed.map(realPath))]);
    if (!plain || !folders.some((folder) => contains(folder, real))) {
      const hint = 'Give an absolute path, without "..", inside embedded.allowed-directories.';
      throw new SqlError('42501', `permission denied for file "${path}"`, { hint });
    }
  }
}

/** A file can also stand wherever a table can, as a string or a dotted name, and only a parser could tell where. */
function checkSpillFolder(tokens: readonly Token[], folder: string): void {
  if (!tokens.some(({ kind, value }) => kind !== 'symbol' && /[/\\]/.test(value))) return;
  const spelled = tokens
    .map(({ value }) => value)
    .join('')
    .replace(CHARACTER_ESCAPE, unescaped);
  if (spelled.toLowerCase().includes(folder.toLowerCase())) {
    throw denied(`permission denied for DuckDB's own folder ${folder}`);
  }
}

function unescaped(_escape: string, octal?: string, hex?: string, other = ''): string {
  if (octal !== undefined) return String.fromCharCode(Number.parseInt(octal, 8) & 0xff);
  return hex === undefined ? other : String.fromCharCode(Number.parseInt(hex.slice(1), 16));
}

function pathsOf(cursor: Cursor): string[] {
  const { tokens } = cursor;
  const paths: string[] = [];
  const copies = cursor.peek() === 'copy' || cursor.peek() === 'export';
  let depth = 0;
  for (const [at, token] of tokens.entries()) {
    cursor.at = at + 1;
    depth += Number(bare(token) === '(') - Number(bare(token) === ')');
    if (copies && depth === 0 && ['to', 'from', 'database'].includes(bare(token))) {
      if (!['stdin', 'stdout'].includes(cursor.peek()))
        paths.push(constant(cursor, ['', '(', 'with', 'csv', 'header']));
    } else if (copies && /^(filename_pattern|file_extension)$/i.test(token.value)) {
      if (/[/\\]/.test(constant(cursor, [',', ')']))) throw denied(`${token.value} cannot name a folder`);
    } else if (cursor.accept('(') && !namesTable(tokens, at)) {
      const name = token.value.toLowerCase();
      if (FORBIDDEN.test(name) || name.includes('\\')) throw denied(`permission denied for function ${name}`);
      if (name === 'checkpoint' && !BEFORE_RELATIONS.includes(bare(tokens[at - 1]))) throw checkpointInQuery();
      if (!READERS.test(name)) continue;
      const listed = cursor.accept('[');
      if (listed) for (const path of cursor.list(() => constant(cursor, [',', ']']))) paths.push(path);
      else paths.push(constant(cursor, [',', ')']));
      if (listed && !cursor.accept(']', ',') && !cursor.accept(']', ')')) throw notConstant();
    }
  }
  return paths;
}

function namesTable(tokens: readonly Token[], at: number): boolean {
  const before = bare(tokens[at - 1]);
  return BEFORE_TABLES.includes(before) || (before === 'table' && bare(tokens[at - 2]) === 'create');
}

/** A string that is the whole expression, as one of `followers` shows. '' stands for the statement's end. */
function constant(cursor: Cursor, followers: readonly string[]): string {
  const token = cursor.next();
  const whole = followers.includes(cursor.peek()) && (cursor.done || cursor.peek() !== '');
  if (token.kind !== 'string' || !whole) throw notConstant();
  return token.value;
}

const denied = (message: string): SqlError => new SqlError('42501', message);
/** It would run under the query's memory limit, and a checkpoint that fails leaves DuckDB unusable. */
const checkpointInQuery = (): SqlError =>
  denied('permission denied for function checkpoint: use the CHECKPOINT statement');
const notConstant = (): SqlError => denied('a file must be named by a string constant');

/** Follows the links in as much of the path as exists. */
export async function realPath(path: string): Promise<string> {
  if (path.length > 4096 || dirname(path) === path) return path;
  return realpath(path).catch(async () => join(await realPath(dirname(path)), basename(path)));
}

export function contains(folder: string, path: string): boolean {
  return join(path, sep).startsWith(join(folder, sep));
}
