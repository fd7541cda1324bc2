import { isGatewayFunction, isGatewaySetting, isSystemTable } from '../../statement/gateway-names.js';
import type { TableName } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import { assignedColumns, insertParts, isOverwrite } from './insert-form.js';
import { Kind } from './lexer.js';
import { CHANGE_MODIFIERS, pointByKey, pointInsert } from './point.js';
import type { Context, Reading } from './reading.js';
import { findOutside, phraseAt, qualifiedNameAt, skipWords, splitAtCommas, type Tokens, wordAt } from './tokens.js';
import { NO_USAGE, Trait, type Usage, withTraits } from './usage.js';
import { type TableReference, UsageScan } from './usage-scan.js';
import { isOfSession, systemVariableAt } from './variables.js';

const AFTER_WITH = words('select update delete');
const SET = words('set');
const FROM = words('from');
const USING = words('using where join');
const AFTER_ASSIGNMENTS = words('where order limit returning');
const INTO = words('into');

export function foldName({ schema, name }: TableName): TableName {
  return { schema: schema?.toLowerCase(), name: name.toLowerCase() };
}

/** The name in `SELECT @@hg_name [[AS] alias] [LIMIT n]`. */
export function selectedGatewaySetting(tokens: Tokens): string | undefined {
  const variable = phraseAt(tokens, 0, 2) === 'select @@' ? systemVariableAt(tokens, 2) : undefined;
  if (variable === undefined || !isOfSession(variable.scope) || !isGatewaySetting(variable.name)) return undefined;
  return /^(?:(?:as )?\w+)?(?: ?limit _)?$/.test(phraseAt(tokens, variable.next, 5)) ? variable.name : undefined;
}

function isForGateway(tokens: Tokens, { reads, functions }: Usage): boolean {
  if (reads.length > 0) return reads.every((table) => isSystemTable(foldName(table)));
  return functions.some(isGatewayFunction) || selectedGatewaySetting(tokens) !== undefined;
}

/** SELECT, TABLE, VALUES, and what starts with WITH or a bracket. */
export function readQuery(tokens: Tokens, context: Context): Reading {
  const verbAt = wordAt(tokens, 0) === 'with' ? findOutside(tokens, 1, AFTER_WITH) : 0;
  if (wordAt(tokens, verbAt) === 'update') return readUpdate(tokens, context, verbAt);
  if (wordAt(tokens, verbAt) === 'delete') return readDelete(tokens, context, verbAt);
  const usage = new UsageScan(tokens, context.isMariaDb).scan(0).usage();
  if (context.locals === undefined && isForGateway(tokens, usage)) {
    return { commandTag: 'SELECT', action: { kind: 'gateway' } };
  }
  return { commandTag: 'SELECT', governedAs: 'SELECT', usage, point: pointByKey(tokens, usage, 'SELECT') };
}

export function readInsert(tokens: Tokens, context: Context): Reading {
  const commandTag = wordAt(tokens, 0).toUpperCase();
  const parts = insertParts(tokens);
  if (parts === undefined) return { commandTag, governedAs: 'INSERT', usage: withTraits(NO_USAGE, Trait.Unknown) };
  const scanned = new UsageScan(tokens, context.isMariaDb).scan(parts.sourceStart).usage([parts.table]);
  const usage = withTraits(scanned, parts.returnsRows ? Trait.SetsInsertId : 0);
  const reading: Reading = { commandTag, governedAs: 'INSERT', usage, insert: parts.form };
  if (!isOverwrite(tokens)) return { ...reading, point: pointInsert(tokens, usage, parts) };
  // The server refuses the forms that are not rewritten.
  return parts.returnsRows || parts.form.meetsRows ? reading : { ...reading, action: { kind: 'insert-overwrite' } };
}

/** The references that these aliases mean. If one is missing or unknown, any may be meant. */
function referencesNamed(
  all: readonly TableReference[],
  aliases: readonly (string | undefined)[],
): Set<TableReference> {
  const known = new Set<string | undefined>(all.map(({ alias }) => alias));
  const wanted = new Set(aliases);
  const isClear = aliases.length > 0 && aliases.every((alias) => known.has(alias));
  return new Set(isClear ? all.filter(({ alias }) => wanted.has(alias)) : all);
}

function scanChange(tokens: Tokens, context: Context, verbAt: number, tablesAt: number): UsageScan {
  return new UsageScan(tokens, context.isMariaDb).scan(0, verbAt).scan(tablesAt, tokens.length, true);
}

export function readUpdate(tokens: Tokens, context: Context, verbAt = 0): Reading {
  const scan = scanChange(tokens, context, verbAt, skipWords(tokens, verbAt + 1, CHANGE_MODIFIERS));
  const set = findOutside(tokens, verbAt, SET);
  const columns = assignedColumns(tokens.slice(set + 1, findOutside(tokens, set, AFTER_ASSIGNMENTS)));
  const qualifiers = columns.map(({ qualifier }) => qualifier);
  const usage = scan.usage([], referencesNamed(scan.outermost, qualifiers));
  return { commandTag: 'UPDATE', governedAs: 'UPDATE', usage, point: pointByKey(tokens, usage, 'UPDATE') };
}

export function readDelete(tokens: Tokens, context: Context, verbAt = 0): Reading {
  let first = skipWords(tokens, verbAt + 1, CHANGE_MODIFIERS);
  if (phraseAt(tokens, first, 2) === 'history from') first++;
  const from = findOutside(tokens, first, FROM);
  const using = findOutside(tokens, from, USING);
  const hasUsing = from === first && wordAt(tokens, using) === 'using';
  const targets = splitAtCommas(hasUsing ? tokens.slice(from + 1, using) : tokens.slice(first, from));
  const aliases = targets.map((target) => qualifiedNameAt(target, 0)?.name.name.toLowerCase());
  const scan = scanChange(tokens, context, verbAt, (hasUsing ? using : from) + 1);
  const usage = scan.usage([], referencesNamed(scan.outermost, aliases));
  return { commandTag: 'DELETE', governedAs: 'DELETE', usage, point: pointByKey(tokens, usage, 'DELETE') };
}

export function readLoad(tokens: Tokens, context: Context): Reading {
  if (wordAt(tokens, 1) === 'index') return { commandTag: 'LOAD INDEX', usesTables: true };
  const target = qualifiedNameAt(tokens, findOutside(tokens, 1, INTO) + 2);
  // Its first brackets list columns, and SET is also in CHARACTER SET.
  const set = tokens.findIndex(({ word }, at) => word === 'set' && !/^char(?:acter)?$/.test(wordAt(tokens, at - 1)));
  const scan = new UsageScan(tokens, context.isMariaDb).scan(set === -1 ? tokens.length : set);
  const assigns = tokens.some(({ kind }) => kind === Kind.UserVariable);
  const traits = Trait.UsesFile | Trait.SetsInsertId | (assigns ? Trait.ChangesSession : 0);
  return {
    commandTag: wordAt(tokens, 1) === 'xml' ? 'LOAD XML' : 'LOAD DATA',
    governedAs: 'INSERT',
    usage: withTraits(scan.usage(target ? [target.name] : []), traits),
  };
}
