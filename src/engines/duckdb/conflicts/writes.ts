import { bare, type Token } from '../lexer.js';
import { type Equalities, filterEqualities, upsertEqualities } from './equalities.js';
import { find, nameOf, namesIn, nest, split, type Term, wordOf } from './terms.js';

/** What a statement's text says that it does to one table. */
export interface Write {
  /** Without its schema. For `define` it may name an index. */
  readonly table: string;
  /**
   * `overwrite`: an INSERT OR REPLACE. `delete`: also an update with RETURNING, which DuckDB runs as one.
   * `unclear`: an update whose columns the text does not give. `define`: DDL that may change how updates run.
   */
  readonly action: 'insert' | 'update' | 'overwrite' | 'delete' | 'unclear' | 'define' | 'define if missing';
  /** Those that are set. Absent: all. */
  readonly columns?: readonly string[] | undefined;
  readonly equalities?: Equalities;
}

const VERBS: ReadonlySet<string> = new Set('insert update delete merge truncate copy create alter drop'.split(' '));
const AFTER_SET: ReadonlySet<string> = new Set(['where', 'returning']);

/** Also those inside a WITH, or in the body of a trigger. */
export function writesOf(tokens: readonly Token[]): Write[] {
  if (!tokens.some((token) => VERBS.has(bare(token)))) return [];
  const terms = nest(tokens);
  const writes = definitions(terms);
  for (const level of levelsOf(terms)) {
    const at = level.findIndex((_, index) => startsWrite(level, index));
    if (at >= 0) writes.push(...statementWrites(level.slice(at)));
  }
  return writes;
}

function levelsOf(terms: Term[]): Term[][] {
  const levels = [terms];
  for (const level of levels) for (const term of level) if (Array.isArray(term)) levels.push(term);
  return levels;
}

/** The last part of the dotted name at `from`, and what follows it. */
function target(terms: readonly Term[], from: number): [table: string, rest: Term[]] {
  let at = from;
  while (wordOf(terms[at + 1]) === '.') at += 2;
  return [nameOf(terms[at]) ?? '', terms.slice(at + 1)];
}

/** None of the verbs is reserved, so each may also be a column's name. */
function startsWrite(terms: readonly Term[], at: number): boolean {
  const next = wordOf(terms[at + 1]);
  switch (wordOf(terms[at])) {
    case 'update':
      return target(terms, at + 1)[1]
        .slice(0, 3)
        .some((term) => wordOf(term) === 'set');
    case 'delete':
      return next === 'from' && !['select', ',', '.', 'as'].includes(wordOf(terms[at - 1]));
    case 'insert':
      return next === 'into' || next === 'overwrite' || (next === 'or' && wordOf(terms[at + 3]) === 'into');
    case 'merge':
      return next === 'into';
    case 'truncate':
    case 'copy':
      return at === 0 && nameOf(terms[1]) !== undefined;
    default:
      return false;
  }
}

function statementWrites(terms: readonly Term[]): Write[] {
  const [verb, second, third] = terms.slice(0, 3).map(wordOf);
  if (verb === 'truncate') {
    const names = split(terms.slice(second === 'table' ? 2 : 1), ',');
    return names.map((name) => ({ table: target(name, 0)[0], action: 'delete' }));
  }
  if (verb === 'insert' && second === 'overwrite') {
    return [{ table: target(terms, third === 'table' ? 3 : 2)[0], action: 'delete' }];
  }
  const [table, rest] = target(terms, verb === 'update' || verb === 'copy' ? 1 : second === 'or' ? 4 : 2);
  const returns = find(rest, 'returning') >= 0;
  const update = (clauses: readonly Term[], equalities: Equalities): Write => {
    if (returns) return { table, action: 'delete', equalities };
    const columns = assigned(clauses);
    return { table, action: columns.length > 0 ? 'update' : 'unclear', columns, equalities };
  };
  if (verb === 'copy') return find(rest, 'from') < 0 ? [] : [{ table, action: 'insert' }];
  if (verb === 'merge') {
    return split(rest, 'then').map((branch, at, all): Write => {
      if (wordOf(branch[0]) !== 'update')
        return { table, action: wordOf(branch[0]) === 'delete' ? 'delete' : 'insert' };
      return update(untilNextBranch(all.slice(at)), []);
    });
  }
  const hasAs = wordOf(rest[0]) === 'as';
  if (verb === 'insert') {
    const clauses = rest.slice(hasAs ? 2 : 0);
    const at = find(clauses, 'do', 'update');
    if (at >= 0) return [update(clauses.slice(at + 1), upsertEqualities(clauses))];
    if (second !== 'or' || third !== 'replace') return [{ table, action: 'insert' }];
    return [returns ? { table, action: 'delete' } : overwrite(table, clauses)];
  }
  const isAliased = hasAs || !['set', 'where', 'using'].includes(wordOf(rest[0]));
  const equalities = filterEqualities(rest, (isAliased ? nameOf(rest[Number(hasAs)]) : table) ?? '');
  return [verb === 'delete' ? { table, action: 'delete', equalities } : update(rest, equalities)];
}

/** Joins again what the THEN of a CASE has split off a branch of a MERGE. */
function untilNextBranch(pieces: readonly Term[][]): Term[] {
  const last = pieces.findIndex((piece) => find(piece, 'when', 'matched') >= 0 || find(piece, 'not', 'matched') >= 0);
  return pieces.slice(0, last < 0 ? undefined : last + 1).flat();
}

/** The columns of the first SET among these clauses. */
function assigned(clauses: readonly Term[]): string[] {
  const from = find(clauses, 'set') + 1;
  if (from === 0) return [];
  const end = clauses.findIndex((term, at) => at >= from && AFTER_SET.has(wordOf(term)));
  return split(clauses.slice(from, end < 0 ? undefined : end), ',').flatMap(([columns, sign]) =>
    wordOf(sign) === '=' ? namesIn(columns) : [],
  );
}

function overwrite(table: string, clauses: readonly Term[]): Write {
  const [first] = clauses;
  const isList = Array.isArray(first) && clauses.length > 1 && split(first, ',').every((item) => item.length === 1);
  if (isList) return { table, action: 'overwrite', columns: namesIn(first) };
  return { table, action: ['by', 'default'].includes(wordOf(first)) ? 'unclear' : 'overwrite' };
}

function definitions(terms: readonly Term[]): Write[] {
  const verb = wordOf(terms[0]);
  if (verb !== 'create' && verb !== 'alter' && verb !== 'drop') return [];
  let at = 1;
  while (['or', 'replace', 'unique', 'unlogged'].includes(wordOf(terms[at]))) at++;
  const object = wordOf(terms[at++]);
  const isConditional = wordOf(terms[at]) === 'if';
  if (isConditional) at += verb === 'create' ? 3 : 2;
  const [name, rest] = target(terms, at);
  const define = (...names: string[]): Write[] => names.map((table) => ({ table, action: 'define' }));
  const after = (...words: string[]): string[] =>
    find(rest, ...words) < 0 ? [] : [target(rest, find(rest, ...words) + words.length)[0]];
  if (object === 'trigger') return define(...after('on'));
  if (object === 'index' && verb === 'drop') return define(...split(terms.slice(at), ',').map((n) => target(n, 0)[0]));
  if (object === 'index') return define(name, ...after('on'));
  if (object !== 'table' || verb === 'drop') return [];
  if (verb === 'create' && isConditional) return [{ table: name, action: 'define if missing' }];
  return define(name, ...after('rename', 'to'));
}
