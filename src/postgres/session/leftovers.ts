import { type Plan, Residue } from '../../statement/plan.js';
import type { SqlText, StatementShape } from '../../statement/shape.js';
import { detailsOf } from '../dialect/statement.js';
import { customSettingNames, setConfigParameters } from '../dialect/texts.js';
import { decodeBind } from '../protocol/frontend.js';
import type { Step } from './step.js';

/** These can take away what a pinned client holds. */
const RELEASING = /^(?:CLOSE|DEALLOCATE|DISCARD|DROP|UNLISTEN)/;
/** A changed password leaves sessions as they are, and a pool could not open new ones with the old. */
const SETS_PASSWORD = /^alter (?:role|user) \S+ (?:with )?(?:encrypted )?password \S+$/i;

/** A search path can name `$user`, so the role decides what a name means too. `app.role` is a custom setting. */
const RESOLVES_NAMES = /search_path|(?<!\.)\b(?:schema|role|session.authorization|reset all)\b(?!\.)/i;

/** What one transaction may have left behind, in its server session and in the catalog. */
export class Leftovers {
  residue = Residue.None;
  /** Settings that it names. */
  names: Set<string> | undefined = undefined;
  /** Reading `names` back would not tell the whole story. */
  needsFullProbe = false;
  /** If only until it ends. */
  touchesSettings = false;
  changesCatalog = false;
  changesLogins = false;
  changesAccess = false;
  advancesSequence = false;
  readsSequence = false;
  /** Plans are made under the session's settings, and the transaction may have changed what their names mean. */
  private mayMeanOtherTables = false;

  get needsProbe(): boolean {
    return this.needsFullProbe || this.names !== undefined;
  }

  add(step: Step, plans: readonly Plan[], pinned: boolean): void {
    for (const plan of plans) {
      this.leave(plan.residue);
      this.advancesSequence ||= plan.advancesSequence;
      if (plan.customSettings.length > 0) this.addNames(plan.customSettings);
    }
    // A function call by its number can be anything, as can a statement or cursor that a function made.
    if (!step.text) this.leave(Residue.Inspectable);
    else for (const statement of step.text.shape.statements) this.addStatement(statement, pinned);
    if (step.text && this.touchesSettings) this.distrustPlans(step.text, plans);
    if (step.text && this.touchesSettings && this.needsFullProbe) this.addCustomNames(step, step.text);
  }

  /** A SET that was rolled back would read back as the default, and pass for the client's choice. */
  onError(): void {
    this.needsFullProbe ||= this.names !== undefined;
  }

  private addStatement(statement: StatementShape, pinned: boolean): void {
    const { action, commandTag } = statement;
    this.touchesSettings ||= commandTag === 'SET' || commandTag === 'RESET' || detailsOf(statement).maySetSettings;
    this.changesCatalog ||= statement.changesCatalog;
    this.changesLogins ||= statement.changesAccess;
    this.changesAccess ||= statement.changesAccess && !SETS_PASSWORD.test(statement.normalized);
    if (action.kind === 'set') this.addNames(action.names);
    // The values that are known already were read in the old encoding.
    if (action.kind === 'set' && action.names.includes('client_encoding')) this.needsFullProbe = true;
    if (action.kind === 'rollback' || action.kind === 'other-transaction') this.onError();
    const resets =
      action.kind === 'reset-all' || action.kind === 'discard-all' || (action.kind === 'set' && action.toDefault);
    if (resets || action.kind === 'prepare' || (pinned && RELEASING.test(commandTag))) this.needsFullProbe = true;
    this.touchesSettings ||= resets;
  }

  /** A table of the same name may have triggers and defaults that its plan does not know of. */
  private distrustPlans({ shape, bytes }: SqlText, plans: readonly Plan[]): void {
    const setters = shape.statements.filter((statement) => detailsOf(statement).maySetSettings);
    this.mayMeanOtherTables ||=
      setters.some((statement) => setConfigParameters(statement).length > 0) ||
      (setters.length > 0 && RESOLVES_NAMES.test(bytes.toString('latin1')));
    if (!this.mayMeanOtherTables) return;
    for (const { facts } of plans) {
      if (facts.readTables.length + facts.writeTables.length > 0) this.leave(Residue.Incidental);
      this.advancesSequence ||= facts.writeTables.length > 0;
    }
  }

  private addCustomNames(step: Step, text: SqlText): void {
    this.addNames(customSettingNames(text));
    for (const request of step.requests) {
      if (request.kind !== 'bind') continue;
      const numbers = request.statement?.text.shape.statements.flatMap(setConfigParameters) ?? [];
      const values = numbers.length > 0 ? decodeBind(request.message).values : [];
      const names = numbers.map((number) => values[number - 1]?.toString('latin1').toLowerCase() ?? '');
      this.addNames(names.filter((name) => name.includes('.')));
    }
  }

  private addNames(names: readonly string[]): void {
    for (const name of names) {
      this.names ??= new Set();
      this.names.add(name);
    }
  }

  private leave(residue: Residue): void {
    if (residue > this.residue) this.residue = residue;
    if (residue >= Residue.Inspectable) this.needsFullProbe = this.touchesSettings = true;
  }
}
