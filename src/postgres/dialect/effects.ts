import { NameSet } from '../../statement/facts.js';
import { Residue, type TableName } from '../../statement/plan.js';
import { CHEAP_FUNCTIONS, residueOfCall, SEQUENCE_READERS, SEQUENCE_WRITERS } from './builtins.js';
import type { Catalog, Routine } from './catalog.js';

/** Bounds the walk through function bodies. Past it, the worst is assumed. */
const MAX_NESTED_CALLS = 2000;

/** The server's own code, or a known function of an extension such as uuid-ossp. */
export function isTrusted({ isBuiltin, isCompiled }: Routine, name: string): boolean {
  return isBuiltin || (isCompiled && CHEAP_FUNCTIONS.has(name));
}

/** What the functions that a statement reaches do to the session. */
export class Effects {
  residue = Residue.None;
  readsSequenceState = false;
  advancesSequence = false;
  readonly settings = new Set<string>();
  private readonly seen = new NameSet();

  constructor(private readonly catalog: Catalog) {}

  leave(residue: Residue): void {
    this.residue = Math.max(this.residue, residue);
  }

  /** A call in the statement's text, whose arguments have already told what a built-in function leaves. */
  addWrittenCall(name: TableName, mustExist: boolean): void {
    // One that the catalog lacks may have been created in the client's open transaction.
    if (mustExist && this.catalog.routines(name).length === 0) this.leave(Residue.Inspectable);
    this.addNestedCalls(this.enter(name));
  }

  addNestedCalls(names: readonly TableName[]): void {
    const pending = [...names];
    for (const name of pending) {
      this.leave(residueOfCall(name.name));
      if (pending.length > MAX_NESTED_CALLS) this.leave(Residue.Inspectable);
      else for (const nested of this.enter(name)) pending.push(nested);
    }
  }

  /** Returns what its bodies call. */
  private enter(name: TableName): TableName[] {
    if (!this.seen.add(name)) return [];
    this.readsSequenceState ||= SEQUENCE_READERS.has(name.name);
    this.advancesSequence ||= SEQUENCE_WRITERS.has(name.name);
    if (name.schema === 'pg_catalog') return [];
    return this.catalog.routines(name).flatMap((routine) => {
      if (isTrusted(routine, name.name)) return [];
      if (routine.isVolatile) this.leave(Residue.Inspectable);
      this.advancesSequence ||= routine.isVolatile;
      for (const setting of routine.settings) this.settings.add(setting);
      return routine.calls;
    });
  }
}
