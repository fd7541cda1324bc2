import type { Config } from '../../config/config.js';
import { FactsBuilder } from '../../statement/facts.js';
import { type Plan, Residue, type TableName } from '../../statement/plan.js';
import { planRow } from '../../statement/rows/plan-row.js';
import { CallWalk, hooksOf, showsServerState } from './call-walk.js';
import type { Catalog, Hook, Relation } from './catalog.js';
import { Effects } from './effects.js';
import { cascades, fixedPlanOf } from './fixed-table.js';
import { lastingEffectOfCommand } from './lasting-effects.js';
import { rowTableOf } from './row-table.js';
import type { Statement } from './statement.js';
import { ENGINE_TYPES, residueOfDefinition } from './text-plan.js';

/** Joins a statement with what PostgreSQL's catalog says about the names in it. */
export class CatalogPlan {
  private readonly facts: FactsBuilder;
  private readonly effects: Effects;
  /** Of code that the client did not ask for: defaults, checks, policies and triggers. */
  private readonly sideEffects: Effects;
  /** Everything that it is seen to call, asked for or not. */
  private readonly calls: TableName[] = [];
  /** Why it may run code that is not among them. */
  private unseen: string | undefined;
  private readsServerState = false;
  private variance: string | false = false;

  constructor(
    private readonly statement: Statement,
    private readonly catalog: Catalog,
    config: Config,
  ) {
    this.facts = new FactsBuilder(config.storage);
    this.effects = new Effects(catalog);
    this.sideEffects = new Effects(catalog);
  }

  build(): Plan {
    const { statement, catalog, effects, sideEffects } = this;
    const { usage } = statement;
    const isBlock = statement.commandTag === 'DO';
    for (const table of usage.reads) this.addTable(table, false);
    for (const table of usage.writes) this.addTable(table, true);
    for (const routine of usage.functions) effects.addWrittenCall(routine, !isBlock);
    for (const operator of usage.operators) {
      this.addCalls(
        effects,
        catalog.userOperators(operator).map(({ routine }) => routine),
      );
    }
    this.addHooks(['cast', 'domain'], (type) => mentions(statement, type));
    if (statement.changesCatalog) this.addHooks(['definition'], () => true);
    effects.leave(usage.residue);
    effects.leave(residueOfDefinition(statement));
    effects.leave(Math.min(sideEffects.residue, Residue.Incidental));
    const lastingEffect = this.lastingEffect();
    const table = statement.row && catalog.relation(statement.row.table);
    const advancesSequence = isBlock || effects.advancesSequence || sideEffects.advancesSequence;
    return {
      lastingEffect,
      fitsReplica:
        lastingEffect === undefined &&
        usage.writes.length === 0 &&
        !usage.locksRows &&
        !advancesSequence &&
        !this.readsServerState,
      variance: this.variance,
      facts: this.facts.build(statement, ENGINE_TYPES.postgres),
      fixed: effects.residue === Residue.None ? fixedPlanOf(statement, catalog) : undefined,
      row: statement.row && table && planRow(statement.row, rowTableOf(table)),
      residue: effects.residue,
      customSettings: [...effects.settings].sort(),
      readsSequenceState: effects.readsSequenceState || sideEffects.readsSequenceState,
      advancesSequence,
    };
  }

  private lastingEffect(): string | undefined {
    const { statement, catalog } = this;
    const { functions } = statement.usage;
    const ofCommand = lastingEffectOfCommand(statement);
    if (ofCommand !== undefined) return ofCommand;
    if (!statement.parsed) return 'Sluice could not parse it';
    const unknown = functions.find((name) => catalog.routines(name).length === 0);
    if (unknown) return `Sluice does not know the function ${unknown.name}`;
    if (this.unseen !== undefined) return this.unseen;
    const walk = new CallWalk(catalog);
    const ofCalls = walk.lastingEffectOf([...functions, ...this.calls]);
    this.readsServerState ||= walk.readsServerState;
    this.variance ||= walk.variance;
    return ofCalls;
  }

  private addHooks(uses: readonly Hook['use'][], isUsed: (type: string) => boolean): void {
    for (const use of uses) this.addCalls(this.sideEffects, hooksOf(this.catalog, use, isUsed));
  }

  private addCalls(effects: Effects, calls: readonly TableName[]): void {
    effects.addNestedCalls(calls);
    for (const call of calls) this.calls.push(call);
  }

  private addTable(name: TableName, written: boolean): void {
    const relation = this.catalog.relation(name);
    if (!this.facts.addTable(relation ?? name, written)) return;
    if (relation === undefined) {
      // It may have been created in the client's open transaction.
      this.addUnseenCode(
        written && this.statement.changesCatalog ? undefined : `Sluice does not know the table ${name.name}`,
      );
      return;
    }
    this.readsServerState ||= showsServerState(relation);
    // Reading a domain's value does not check it.
    this.addHooks(written ? ['cast', 'domain'] : ['cast'], (type) =>
      relation.columns.some(({ typeName }) => typeName === type),
    );
    for (const stored of [relation, ...relation.descendants]) {
      this.facts.addStorage(stored, stored.tablespace ?? undefined);
      if (stored.kind === 'f') this.facts.addExternal();
      if (stored.kind === 'f') this.variance ||= `it reads the foreign table ${stored.name}, which may be any query`;
      if (written && stored.kind === 'f') this.unseen ??= `it writes the foreign table ${stored.name}`;
      if (written && stored.hasTriggers) this.addUnseenCode(`${stored.name} has a trigger`);
    }
    for (const ancestor of relation.ancestors) this.facts.addStorage(ancestor, undefined);
    this.addCalls(
      this.effects,
      relation.calls.filter(({ use }) => use === 'view'),
    );
    this.addCalls(
      this.sideEffects,
      relation.calls.filter(({ use }) => use === 'policy'),
    );
    if (written) this.addWrite(relation);
    for (const table of relation.underView) this.addTable(table, written);
  }

  private addWrite(relation: Relation): void {
    const { usage, point, action } = this.statement;
    const mayCascade = relation.cascadesDelete || relation.columns.some(({ cascadesUpdate }) => cascadesUpdate);
    const changesRows = usage.changesRows || action.kind === 'insert-overwrite';
    // The tables that a rule or a cascade reaches may have triggers.
    if (relation.hasRules || (point ? cascades(point, relation) : mayCascade && changesRows)) {
      this.addUnseenCode(`a rule or a foreign key carries writes of ${relation.name} to other tables`);
    }
    if (point?.command === 'DELETE') return;
    this.addCalls(
      this.sideEffects,
      relation.calls.filter(({ use }) => use === 'check' || (use === 'default' && usage.usesDefaults)),
    );
    this.sideEffects.advancesSequence ||= usage.usesDefaults && relation.columns.some(({ isIdentity }) => isIdentity);
  }

  private addUnseenCode(why: string | undefined): void {
    this.unseen ??= why;
    this.sideEffects.leave(Residue.Incidental);
    this.sideEffects.advancesSequence = true;
  }
}

function mentions({ normalized }: Statement, name: string): boolean {
  const text = `${normalized} `;
  return text.includes(` ${name} `) || text.includes(` "${name}" `);
}
