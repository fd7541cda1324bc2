import { NameSet } from '../../statement/facts.js';
import type { TableName } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import { NOT_FUNCTIONS, SEQUENCE_FUNCTIONS } from './builtins.js';
import { isLiteral, Kind } from './lexer.js';
import { afterNames, foldedNameAt, phraseAt, qualifiedNameAt, type Token, type Tokens, wordAt } from './tokens.js';
import { Trait, type Usage } from './usage.js';
import { INSERT_ID_VARIABLES, systemVariableAt } from './variables.js';

const MAX_DEPTH = 1000;
const ENDS_TABLES = words(`
  where group having order limit union except intersect window into set lock procedure returning fetch`);
const NOT_ALIASES = words(`
  ${[...ENDS_TABLES].join(' ')} join inner cross left right natural straight_join on using use force ignore for`);
const QUERY_STARTS = words('select with values table');

/** A table of the outermost FROM, or of an UPDATE's or DELETE's list. */
export interface TableReference {
  readonly table: TableName;
  readonly alias: string;
}

/** What is known inside one pair of brackets. */
interface Level {
  /** FROM names tables here, as it does not in `EXTRACT(… FROM …)`. */
  isQuery: boolean;
  inTables: boolean;
  /** Its tables are the statement's own, and no subquery's. */
  isOutermost: boolean;
  inWith: 'plain' | 'recursive' | undefined;
  /** A WITH name that only counts after its own definition. */
  pendingName: string | undefined;
  withNames: string[] | undefined;
}

/** Finds the tables, calls and variables of a statement in one pass, without building a tree. */
export class UsageScan {
  traits = 0;
  readonly outermost: TableReference[] = [];
  private readonly nested = new NameSet();
  private readonly functions = new NameSet();
  private readonly outer: Level[] = [];
  private level = newLevel(false, true);
  /** How many of the open levels define each name. */
  private readonly withNames = new Map<string, number>();
  private wantsTable = false;

  constructor(
    private readonly tokens: Tokens,
    private readonly isMariaDb: boolean,
  ) {}

  /** `atTables`: a list of tables starts at `from`. */
  scan(from: number, to = this.tokens.length, atTables = false): this {
    this.level.inTables = atTables;
    this.wantsTable = atTables;
    for (let at = from; at < to && this.outer.length <= MAX_DEPTH; ) at = this.step(at);
    if (this.outer.length > MAX_DEPTH) this.traits |= Trait.Opaque;
    return this;
  }

  /** `written` are those of `outermost` that it writes, and `targets` any other tables that it does. */
  usage(targets: readonly TableName[] = [], written: ReadonlySet<TableReference> = new Set()): Usage {
    const reads = new NameSet();
    const writes = new NameSet();
    for (const target of targets) writes.add(target);
    for (const reference of this.outermost) (written.has(reference) ? writes : reads).add(reference.table);
    for (const table of this.nested.list()) reads.add(table);
    const functions = this.functions.list();
    return { reads: reads.list(), writes: writes.list(), functions, procedures: [], traits: this.traits };
  }

  /** Gives the index to go on from. */
  private step(at: number): number {
    const { kind, word, name } = this.tokens[at] as Token;
    const { wantsTable, level } = this;
    this.wantsTable = false;
    if (isLiteral(kind)) return at + 1;
    if (word === '(') {
      this.outer.push(level);
      this.level = newLevel(wantsTable, wantsTable && level.isOutermost);
      this.wantsTable = wantsTable;
    } else if (word === ')') this.leaveLevel();
    else if (word === ',') {
      if (level.inWith !== undefined) return this.withName(at + 1);
      this.wantsTable = level.inTables;
    } else if (word === '@@') return this.systemVariable(at);
    else if (word === ':=') {
      if (this.tokens[at - 1]?.kind === Kind.UserVariable) this.traits |= Trait.ChangesSession;
    } else if (kind === Kind.UserVariable) this.traits |= Trait.ReadsUserVariable;
    else if (kind === Kind.Broken) this.traits |= Trait.Unknown;
    else if (wantsTable && !QUERY_STARTS.has(word)) return this.table(at);
    else if (name !== undefined) return this.keyword(at, word) ?? this.name(at);
    return at + 1;
  }

  private leaveLevel(): void {
    const outer = this.outer.pop();
    if (outer === undefined) return;
    for (const name of this.level.withNames ?? []) this.withNames.set(name, (this.withNames.get(name) ?? 1) - 1);
    this.level = outer;
    this.defineWithName(outer.pendingName);
  }

  private defineWithName(name: string | undefined): void {
    if (name === undefined) return;
    this.level.pendingName = undefined;
    this.level.withNames ??= [];
    this.level.withNames.push(name);
    this.withNames.set(name, (this.withNames.get(name) ?? 0) + 1);
  }

  private withName(at: number): number {
    const { tokens, level } = this;
    const name = foldedNameAt(tokens, at);
    if (name === undefined) return at;
    if (level.inWith === 'recursive') this.defineWithName(name);
    else level.pendingName = name;
    return afterNames(tokens, at + 1);
  }

  /** Undefined if the word is no keyword that matters. */
  private keyword(at: number, word: string): number | undefined {
    const { tokens, level } = this;
    const next = wordAt(tokens, at + 1);
    if (ENDS_TABLES.has(word)) level.inTables = false;
    switch (word) {
      case 'with':
        if (next === 'rollup' || next === 'ties' || next === 'query' || next === 'cube') return at + 2;
        this.traits |= Trait.MayRunLong;
        level.inTables = false;
        level.inWith = next === 'recursive' ? 'recursive' : 'plain';
        return this.withName(next === 'recursive' ? at + 2 : at + 1);
      case 'select':
      case 'table':
        if (at > 0) this.traits |= Trait.MayRunLong;
        Object.assign(level, { isQuery: true, inTables: false, isOutermost: false, inWith: undefined });
        this.wantsTable = word === 'table';
        break;
      case 'update':
      case 'values':
        level.inTables = false;
        level.inWith = undefined;
        break;
      case 'from':
        // `NTH_VALUE(…) FROM FIRST`
        if (
          wordAt(tokens, at - 1) === ')' &&
          /^(?:first|last) (?:over|respect|ignore)$/.test(phraseAt(tokens, at + 1, 2))
        )
          break;
        level.inTables ||= level.isQuery;
        this.wantsTable = level.isQuery;
        break;
      case 'join':
      case 'straight_join':
        this.traits |= Trait.MayRunLong;
        this.wantsTable = level.inTables;
        break;
      case 'for':
        return this.afterFor(at, next);
      case 'lock':
        this.traits |= Trait.LocksRows;
        break;
      case 'into':
        this.traits |= Trait.Into | Trait.CountsFoundRows;
        if (next === 'outfile' || next === 'dumpfile') this.traits |= Trait.UsesFile;
        for (let target = at + 1; target === at + 1 || wordAt(tokens, target - 1) === ','; target += 2) {
          if (tokens[target]?.kind === Kind.UserVariable) this.traits |= Trait.ChangesSession;
          else if (tokens[target]?.name === undefined || wordAt(tokens, target) === 'into') break;
        }
        break;
      case 'limit':
        if (this.outer.length > 0 || !/^(?:,|offset)$/.test(wordAt(tokens, at + 2))) break;
        this.traits |= Trait.CountsFoundRows;
        break;
      case 'sql_calc_found_rows':
        this.traits |= Trait.CountsFoundRows;
        break;
      case 'regexp':
      case 'rlike':
      case 'match':
        this.traits |= Trait.MayRunLong;
        break;
      case 'against':
      case 'of':
        // Anywhere else it is a stored function's name.
        return wordAt(tokens, at - 1) === ')' || wordAt(tokens, at - 1) === 'member' ? at + 1 : undefined;
      default:
        return undefined;
    }
    return at + 1;
  }

  private afterFor(at: number, next: string): number {
    const before = phraseAt(this.tokens, Math.max(at - 2, 0), 2);
    if (before === 'next value' || before === 'previous value') this.useSequence(before === 'next value');
    else if (next === 'update' || next === 'share') {
      this.traits |= Trait.LocksRows;
      this.level.inTables = false;
    } else if (next === 'join' || next === 'order' || next === 'group') return at + 2;
    else if (next === 'system_time' || next === 'portion') {
      this.traits |= Trait.MayRunLong;
      const from = next === 'portion' ? at + 4 : at + 2;
      if (wordAt(this.tokens, from) === 'from') return from + 1;
    }
    return at + 1;
  }

  /** The session keeps the last value, and nothing can give it to another. */
  private useSequence(advances: boolean): void {
    this.traits |= Trait.ChangesSession | (advances ? Trait.AdvancesSequence : 0);
  }

  private table(at: number): number {
    const { tokens, level } = this;
    const word = wordAt(tokens, at);
    if (word === 'lateral' || word === '{') {
      this.wantsTable = true;
      return word === '{' ? at + 2 : at + 1;
    }
    const found = qualifiedNameAt(tokens, at);
    if (found === undefined || word === 'dual') return at + 1;
    if (word === 'json_table' && wordAt(tokens, found.next) === '(') {
      this.traits |= Trait.MayRunLong;
      return found.next;
    }
    if (wordAt(tokens, found.next) === '(') return this.name(at);
    const { name: table, next } = found;
    if (table.schema === undefined && this.withNames.get(table.name.toLowerCase())) return next;
    if (!level.isOutermost) {
      this.nested.add(table);
      return next;
    }
    let aliasAt = wordAt(tokens, next) === 'partition' ? afterNames(tokens, next + 1) : next;
    if (wordAt(tokens, aliasAt) === 'as') aliasAt++;
    const alias = NOT_ALIASES.has(wordAt(tokens, aliasAt)) ? undefined : foldedNameAt(tokens, aliasAt);
    this.outermost.push({ table, alias: alias ?? table.name.toLowerCase() });
    return next;
  }

  private name(at: number): number {
    const { tokens } = this;
    const found = qualifiedNameAt(tokens, at);
    if (found === undefined) return at + 1;
    const { schema } = found.name;
    const { next } = found;
    if (wordAt(tokens, next) !== '(') {
      // Oracle mode's `sequence.nextval`.
      const last = tokens[next - 1]?.text;
      if (this.isMariaDb && schema !== undefined && (last === 'nextval' || last === 'currval')) this.useSequence(true);
      return next;
    }
    // After a bracket or AS stands an alias with its columns, or a type.
    const before = wordAt(tokens, at - 1);
    if (NOT_FUNCTIONS.has(wordAt(tokens, at)) || before === 'as') return next;
    const name = found.name.name.toLowerCase();
    if (schema === undefined && this.isMariaDb && SEQUENCE_FUNCTIONS.has(name)) this.useSequence(name !== 'lastval');
    else if (before !== ')' || !this.level.inTables) this.functions.add({ schema, name });
    if (schema !== undefined) return next;
    if (name === 'get_lock') this.traits |= Trait.ChangesSession;
    else if (name === 'row_count' || name === 'found_rows') this.traits |= Trait.ReadsDiagnostics;
    else if (name === 'last_insert_id') {
      this.traits |= wordAt(tokens, next + 1) === ')' ? Trait.ReadsInsertId : Trait.SetsInsertId;
    }
    return next;
  }

  private systemVariable(at: number): number {
    const variable = systemVariableAt(this.tokens, at + 1);
    this.traits |= Trait.ReadsSystemVariable;
    if (variable === undefined) return at + 1;
    if (INSERT_ID_VARIABLES.has(variable.name)) this.traits |= Trait.ReadsInsertId;
    if (variable.name === 'warning_count' || variable.name === 'error_count') this.traits |= Trait.ReadsDiagnostics;
    return variable.next;
  }
}

function newLevel(inTables: boolean, isOutermost: boolean): Level {
  return { isQuery: false, inTables, isOutermost, inWith: undefined, pendingName: undefined, withNames: undefined };
}
