import { type FactsBuilder, NameSet } from '../../statement/facts.js';
import { Residue, type TableName } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import { dependsOnSession, isBuiltin, isBuiltinOnSome, readsServer, VOLATILE } from './builtins.js';
import type { Catalog, Server, Table } from './catalog.js';
import { isGranted } from './grants.js';
import { has, Trait, type Usage } from './usage.js';

const SERVER_SCHEMAS = words('information_schema performance_schema mysql sys');
/** Their tables have neither triggers nor stored functions. */
const VIRTUAL_SCHEMAS = words('information_schema performance_schema');
const EXTERNAL_ENGINES = words('federated connect spider sphinx s3 csv');
/** MariaDB makes these tables up when they are named. */
const NUMBERS_TABLE = /^seq_\d+_to_\d+(?:_step_\d+)?$/;
const MAX_VISITS = 5000;
const MAX_DEPTH = 64;

/** How some code came to be run. */
interface Path {
  /** The database of its unqualified names. Undefined for the client's own. */
  readonly schema: string | undefined;
  /** The statement's own text, or a view in it. */
  readonly isDirect: boolean;
  readonly inTrigger: boolean;
  /** The kinds of trigger that its writes can fire. Undefined for all. */
  readonly events: readonly string[] | undefined;
  readonly depth: number;
}

/** Follows a statement through views, routines and triggers. Without a catalog it assumes the worst of each name. */
export class Reach {
  /** Those of everything that it runs. */
  traits = 0;
  residue = Residue.None;
  /** The first reason found why a cancelled run may leave something behind. */
  lastingEffect: string | undefined = undefined;
  runsStoredCode = false;
  readsServerState = false;
  variance: string | false = false;
  /** It has met something whose definition is unknown. */
  isPartial = false;
  /** One of those may read any table. */
  hidesReads = false;
  /** The stored tables that the statement itself writes. */
  readonly written: Table[] = [];
  /** The stored tables that anything but a trigger reads. */
  readonly read: Table[] = [];
  private readonly seen = new Map<string, NameSet>();
  private visits = 0;
  private readonly server: Server | undefined;

  constructor(
    private readonly facts: FactsBuilder,
    private readonly catalog: Catalog | undefined,
  ) {
    this.server = catalog?.server();
  }

  follow(usage: Usage, events: readonly string[] | undefined): this {
    this.addUsage(usage, { schema: undefined, isDirect: true, inTrigger: false, events, depth: 0 });
    return this;
  }

  private addUsage(usage: Usage, path: Path): void {
    this.traits |= usage.traits;
    if (path.depth > MAX_DEPTH || this.visits > MAX_VISITS) {
      this.addUnseen(path, Residue.Permanent, 'it runs too much stored code to check');
      return;
    }
    for (const table of usage.writes) this.addTable(table, true, path);
    for (const table of usage.reads) this.addTable(table, false, path);
    for (const name of usage.functions) this.addFunction(name, path);
    for (const name of usage.procedures) this.addRoutine('PROCEDURE', name, path);
  }

  private isNew(role: string, name: TableName, { isDirect, inTrigger }: Path): boolean {
    const key = `${role} ${isDirect} ${inTrigger}`;
    const names = this.seen.get(key) ?? new NameSet();
    this.seen.set(key, names);
    this.visits++;
    return names.add(name);
  }

  private leave(residue: Residue, { inTrigger }: Path): void {
    this.residue = Math.max(this.residue, inTrigger ? Math.min(residue, Residue.Incidental) : residue);
  }

  private addUnseen(path: Path, residue: Residue, why: string): void {
    this.leave(residue, path);
    this.lastingEffect ??= why;
    this.runsStoredCode = true;
    this.isPartial = true;
    this.hidesReads ||= !path.inTrigger;
  }

  private addTable(written: TableName, writes: boolean, path: Path): void {
    const name = { schema: written.schema ?? path.schema, name: written.name };
    if (!this.isNew(writes ? 'write' : 'read', name, path)) return;
    const schema = name.schema ?? this.server?.database;
    const isVirtual = VIRTUAL_SCHEMAS.has(schema?.toLowerCase() ?? '');
    const table = isVirtual ? undefined : this.catalog?.table(name);
    const fold = (text: string): string => (isVirtual || this.server?.foldsNames ? text.toLowerCase() : text);
    if (path.isDirect) this.facts.addTable(table ?? { schema: schema && fold(schema), name: fold(name.name) }, writes);
    this.readsServerState ||= SERVER_SCHEMAS.has(schema?.toLowerCase() ?? '');
    if (table?.view !== undefined) this.addView(table, table.view, writes, path);
    else if (table !== undefined) this.addStored(table, writes, path);
    else if (isVirtual)
      this.lastingEffect ??= writes ? `it writes ${name.name}, which is not transactional` : undefined;
    else if (writes || !this.server?.isMariaDb || !NUMBERS_TABLE.test(name.name)) {
      this.addUnseen(path, Residue.Incidental, this.unknown(`the table ${name.name}`));
    }
  }

  private unknown(what: string): string {
    return this.catalog ? `Sluice does not know ${what}` : 'Sluice could not look its names up in the catalog';
  }

  private addView({ schema, name }: Table, view: Usage, writes: boolean, path: Path): void {
    if (has(view, Trait.Opaque)) {
      this.addUnseen(path, Residue.Incidental, `Sluice's account cannot read the view ${name}`);
      return;
    }
    const usage = writes ? { ...view, reads: [], writes: view.reads } : view;
    if (has(view, Trait.ChangesSession)) this.leave(Residue.Permanent, path);
    this.addUsage(usage, { ...path, schema, depth: path.depth + 1 });
  }

  private addStored(table: Table, writes: boolean, path: Path): void {
    const { schema, name, triggers } = table;
    if (path.isDirect && EXTERNAL_ENGINES.has(table.engine)) this.facts.addExternal();
    this.readsServerState ||= table.type === 'SEQUENCE' || table.engine === 'memory';
    if (!writes) {
      if (!path.inTrigger) this.read.push(table);
      return;
    }
    if (path.isDirect) this.written.push(table);
    if (!table.isTransactional) this.lastingEffect ??= `it writes ${name}, which is not transactional`;
    if (table.columns.some(({ usesSequence }) => usesSequence) && (path.events?.includes('INSERT') ?? true)) {
      this.traits |= Trait.AdvancesSequence;
      this.leave(Residue.Incidental, path);
    }
    if (triggers === undefined) {
      this.addUnseen(
        { ...path, inTrigger: true },
        Residue.Incidental,
        `Sluice's account needs the TRIGGER privilege to see whether ${name} has a trigger`,
      );
    }
    for (const { event, body } of triggers ?? []) {
      if (path.events !== undefined && !path.events.includes(event)) continue;
      this.lastingEffect ??= `${name} has a trigger`;
      this.addBody(body, `a trigger of ${name}`, { ...path, schema, inTrigger: true });
    }
  }

  private addFunction(name: TableName, path: Path): void {
    this.variance ||= VOLATILE.has(name.name) && `it calls ${name.name}, which is volatile`;
    if (!isBuiltin(name)) this.addRoutine('FUNCTION', name, path);
    else if (dependsOnSession(name)) this.lastingEffect ??= `it calls ${name.name}, which depends on its session`;
    else this.readsServerState ||= readsServer(name);
  }

  private addRoutine(kind: 'FUNCTION' | 'PROCEDURE', written: TableName, path: Path): void {
    const name = { schema: written.schema ?? path.schema, name: written.name };
    if (!this.isNew(kind, name, path)) return;
    const routine = this.catalog?.routine(kind, name);
    if (routine !== undefined) {
      if (routine.body.writes.length > 0) this.lastingEffect ??= `it calls ${name.name}, which may write`;
      this.addBody(routine.body, name.name, { ...path, schema: routine.schema });
    } else if (kind === 'PROCEDURE' || !isBuiltinOnSome(written)) {
      // A function that the account would be shown, and is not, is built in or loaded from a library.
      const residue = kind === 'FUNCTION' && this.seesRoutinesOf(name) ? Residue.Incidental : Residue.Permanent;
      this.addUnseen(path, residue, this.unknown(`the ${kind.toLowerCase()} ${name.name}`));
    }
  }

  private seesRoutinesOf({ schema = this.server?.database }: TableName): boolean {
    if (this.server === undefined) return false;
    return schema === undefined || isGranted(this.server.grants, 'EXECUTE', { schema, name: '' });
  }

  private addBody(body: Usage, owner: string, path: Path): void {
    this.runsStoredCode = true;
    if (has(body, Trait.Opaque)) this.addUnseen(path, Residue.Permanent, `Sluice cannot read the body of ${owner}`);
    if (has(body, Trait.ChangesSession)) {
      this.leave(Residue.Permanent, path);
      this.lastingEffect ??= `it calls ${owner}, which changes its session`;
    }
    // A trigger's or function's ids are forgotten when it returns. A procedure's are dealt with by its caller.
    const traits = body.traits & ~(Trait.Into | Trait.SetsInsertId);
    this.addUsage({ ...body, traits }, { ...path, isDirect: false, events: undefined, depth: path.depth + 1 });
  }
}
