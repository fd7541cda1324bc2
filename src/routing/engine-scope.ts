import type { Admission } from '../admission/admission.js';
import type { ClientFacts, Placement } from '../admission/ticket.js';
import { usualPlacement } from '../catalog/engine-settings.js';
import type { SessionValues } from '../catalog/session-values.js';
import type { LiveConfig } from '../config/config.js';
import { narrowed, overridden, withinFile } from '../config/engine-layers.js';
import type { EngineValues } from '../config/engine-values.js';
import { operatorsOf } from '../statement/operators.js';
import type { SqlText, StatementShape } from '../statement/shape.js';
import { endsTransaction } from './doorway.js';
import type { Route } from './router.js';

const NO_SPILL: EngineValues = { 'experimental.spill-enabled': false };
const MAINTENANCE = /^(?:VACUUM|ANALYZE|CLUSTER|REINDEX|REFRESH|OPTIMIZE|REPAIR|CHECK)\b/;
const NO_STATEMENTS: readonly StatementShape[] = [];

/** Finds the engine properties of one client's statements: the file's, then the queue's, then the session's. */
export class EngineScope {
  private route: Route | undefined = undefined;
  private statements = NO_STATEMENTS;

  constructor(
    private readonly config: LiveConfig,
    private readonly admission: Admission,
    private readonly session: SessionValues,
  ) {}

  /** The text in hand goes through a queue. */
  get isGoverned(): boolean {
    return this.route?.placements[0] !== undefined;
  }

  /** Takes a text in hand. The end of a transaction keeps the values of what came before it. */
  enter(route: Route, { shape: { statements } }: SqlText): void {
    if (statements.length === 1 && endsTransaction(statements[0] as StatementShape)) return;
    this.route = route;
    this.statements = statements;
  }

  /** Always the same object until one of the three changes, and the file's own if the others set nothing. */
  values(placement?: Placement): EngineValues {
    const file = this.config().engine;
    const own = this.session.current;
    const base = placement ? this.ofQueue(placement) : this.ofRoute();
    const values = own ? narrowed(base, own) : base;
    const allowed = values === file ? file : withinFile(file, values);
    return this.mayNotSpill(allowed) ? overridden(allowed, NO_SPILL) : allowed;
  }

  /**
   * What a PostgreSQL or MySQL session takes on for the text in hand. A statement that no queue governs has what its
   * client's next query is likely to have, so that the connection need not change. `supplied` matches the names of
   * the server's settings that follow from the values.
   */
  forServer(facts: ClientFacts, supplied: RegExp): EngineValues | undefined {
    const { route, statements } = this;
    if (route?.fixed || route?.explained || route?.placements.length) return this.values();
    if (statements.some((statement) => goesWithout(statement, supplied))) return undefined;
    return this.values(usualPlacement(this.admission, facts));
  }

  /** Whether any statement of this client could find it set, whatever its queue. */
  mayHave(name: keyof EngineValues, { warehouse }: ClientFacts): boolean {
    const value = this.session.current?.[name] ?? this.config().engine[name];
    return (value ?? this.admission.warehouse(warehouse).engineValues[name]) !== undefined;
  }

  /** As for a fixed plan. */
  withoutQueue(): EngineValues {
    const own = this.session.current;
    return own ? narrowed(this.config().engine, own) : this.config().engine;
  }

  /** Without the session's. */
  ofQueue(placement: Placement): EngineValues {
    const { engine } = this.admission.queueFor(placement);
    return engine ? overridden(this.config().engine, engine) : this.config().engine;
  }

  /** Statements of one message share their values: the first queue that sets one decides, and the lowest cap. */
  private ofRoute(): EngineValues {
    const { route } = this;
    const first = route?.placements[0] ?? route?.explained;
    if (!route || !first) return this.config().engine;
    let values = this.ofQueue(first);
    for (let index = 1; index < route.placements.length; index++) {
      const next = this.ofQueue(route.placements[index] as Placement);
      if (next !== values) values = narrowed(next, values);
    }
    return values;
  }

  /** No engine has a switch for one operator, so the whole statement goes without. */
  private mayNotSpill(values: EngineValues): boolean {
    const noSorts = values['experimental.spill-order-by'] === false;
    const noWindows = values['experimental.spill-window-operator'] === false;
    if (!noSorts && !noWindows) return false;
    return [...this.statements, ...(this.route?.executed ?? [])]
      .map(operatorsOf)
      .some(({ sorts, hasWindow }) => (noSorts && sorts) || (noWindows && hasWindow));
  }
}

/** A limit meant for queries must not fail an index build, and what is read back after a SET must be the client's own. */
function goesWithout({ changesCatalog, commandTag, normalized }: StatementShape, supplied: RegExp): boolean {
  return changesCatalog || MAINTENANCE.test(commandTag) || (commandTag === 'SET' && supplied.test(normalized));
}
