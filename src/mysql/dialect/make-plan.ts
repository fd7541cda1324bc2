import type { Config } from '../../config/config.js';
import { FactsBuilder } from '../../statement/facts.js';
import { Residue } from '../../statement/plan.js';
import type { Catalog } from './catalog.js';
import { fixedPlanOf } from './fixed-table.js';
import { Reach } from './reach.js';
import { rowPlanOf } from './row-table.js';
import { detailsOf, type MysqlPlan, type Statement } from './statement.js';
import { has, Trait } from './usage.js';

const ENGINE_TYPES = ['mysql'];
/** A rollback undoes all that these do by themselves. */
const UNDONE_COMMANDS = /^(?:SELECT|INSERT|REPLACE|UPDATE|DELETE)$/;
const LASTING_TRAITS: readonly (readonly [number, string])[] = [
  [Trait.ChangesSession, 'it changes its session'],
  [Trait.Into | Trait.UsesFile, 'it has an INTO clause'],
  [Trait.ReadsDiagnostics | Trait.ReadsInsertId, 'it reads what an earlier statement left in its session'],
];
const ASKED_OF_SESSION = Trait.ReadsSystemVariable | Trait.ReadsUserVariable | Trait.SetsInsertId;
const OF_THIS_SERVER = Trait.LocksRows | Trait.ReadsUserVariable | Trait.ReadsSystemVariable | Trait.AdvancesSequence;

/** Joins a statement with the catalog. Without one, the plan is never fixed, and assumes the worst of each name. */
export function makePlan(statement: Statement, catalog: Catalog | undefined, config: Config): MysqlPlan {
  const { usage, point, action } = statement;
  const run = action.kind === 'explain' ? detailsOf(action.inner) : statement;
  const facts = new FactsBuilder(config.storage);
  const reach = new Reach(facts, catalog).follow(usage, eventsOf(run));
  if (has(usage, Trait.UsesFile)) facts.addExternal();
  const lastingEffect = lastingEffectOf(run, reach);
  const mayBeFixed = point !== undefined && !reach.runsStoredCode && reach.residue === Residue.None;
  const isShared = point?.command === 'SELECT' && lastingEffect === undefined && !has(usage, OF_THIS_SERVER);
  const isOpaque = has(usage, Trait.Opaque);
  const ownResidue = isOpaque ? Residue.Permanent : has(usage, Trait.Unknown) ? Residue.Incidental : Residue.None;
  const { row, readAt } = (catalog && rowPlanOf(statement, catalog)) ?? {};
  return {
    facts: facts.build(statement, ENGINE_TYPES),
    fixed: mayBeFixed && catalog ? fixedPlanOf(point, isShared, catalog) : undefined,
    row,
    readAt,
    defaults: row?.form.locks ? catalog?.defaults() : undefined,
    residue: Math.max(reach.residue, ownResidue),
    customSettings: [],
    readsSequenceState: isOpaque || reach.isPartial || (reach.traits & Trait.ReadsInsertId) !== 0,
    advancesSequence: (reach.traits & Trait.AdvancesSequence) !== 0,
    lastingEffect,
    fitsReplica:
      lastingEffect === undefined &&
      usage.writes.length === 0 &&
      !reach.readsServerState &&
      !(reach.traits & OF_THIS_SERVER & ~Trait.ReadsSystemVariable),
    variance:
      reach.variance || (reach.traits & ASKED_OF_SESSION ? 'it reads or sets a variable of its session' : false),
    insertId: insertIdOf(statement, reach),
    runsStoredCode: isOpaque || reach.runsStoredCode,
    isTransactional:
      statement.governedAs !== undefined && [...reach.read, ...reach.written].some((table) => table.isTransactional),
    whyNotAtomic: action.kind === 'insert-overwrite' ? whyNotAtomic(statement, reach, catalog) : undefined,
  };
}

/** The kinds of trigger that it can fire. Undefined for all. */
function eventsOf({ commandTag, action, insert }: Statement): string[] | undefined {
  if (commandTag === 'REPLACE' || action.kind === 'insert-overwrite') return ['INSERT', 'DELETE'];
  if (commandTag === 'INSERT') return insert?.meetsRows ? ['INSERT', 'UPDATE'] : ['INSERT'];
  return commandTag === 'UPDATE' || commandTag === 'DELETE' ? [commandTag] : undefined;
}

function lastingEffectOf({ commandTag, usage }: Statement, reach: Reach): string | undefined {
  if (has(usage, Trait.Unknown | Trait.Opaque)) return 'Sluice could not read it';
  if (!UNDONE_COMMANDS.test(commandTag)) return `it is a ${commandTag} statement`;
  return reach.lastingEffect ?? LASTING_TRAITS.find(([traits]) => reach.traits & traits)?.[1];
}

function insertIdOf({ usage, insert }: Statement, reach: Reach): MysqlPlan['insertId'] {
  if (has(usage, Trait.SetsInsertId | Trait.Opaque) || usage.procedures.length > 0) return 'ask';
  if (insert === undefined) return 'reported';
  const [table, other] = reach.written;
  const isTarget =
    table !== undefined && other === undefined && table.name.toLowerCase() === usage.writes[0]?.name.toLowerCase();
  if (!isTarget || reach.runsStoredCode) return 'ask-if-reported';
  const counter = table.columns.find(({ isAutoIncrement }) => isAutoIncrement);
  if (counter === undefined) return 'reported';
  // The OK packet also reports an id that was given, or that of a row which was met.
  const isGenerated = insert.givenColumns !== undefined && !insert.givenColumns.includes(counter.name);
  return isGenerated && !insert.meetsRows ? 'reported' : 'ask-if-reported';
}

function whyNotAtomic({ usage }: Statement, reach: Reach, catalog: Catalog | undefined): string | undefined {
  const { written, read } = reach;
  if (written.length === 0) return `Sluice does not know the table ${usage.writes[0]?.name}`;
  const loose = written.find(({ isTransactional }) => !isTransactional);
  if (loose !== undefined) return `${loose.name} is not transactional`;
  const reread = written.find((table) =>
    read.some(({ schema, name }) => schema === table.schema && name === table.name),
  );
  if (reread !== undefined) return `it reads its own target, ${reread.name}`;
  const spreading = written.find(
    (table) =>
      read.length > 0 &&
      (table.triggers?.some(({ event }) => event === 'DELETE') ||
        catalog?.cascades(table).some(({ onDelete }) => onDelete)),
  );
  if (spreading !== undefined) return `a trigger or foreign key of ${spreading.name} may change what it reads`;
  return reach.hidesReads ? 'Sluice cannot tell whether it reads its own target' : undefined;
}
