import type { Admission } from '../admission/admission.js';
import type { Placement } from '../admission/ticket.js';
import type { SessionValues } from '../catalog/session-values.js';
import type { LiveConfig } from '../config/config.js';
import { narrowed, overridden, withinFile } from '../config/engine-layers.js';
import type { EngineValues } from '../config/engine-values.js';
import type { Route } from './router.js';

/** Finds the engine properties of one client's statements: the file's, then the queue's, then the session's. */
export class EngineScope {
  /** Of the statement in hand. */
  route: Route | undefined = undefined;

  constructor(
    private readonly config: LiveConfig,
    private readonly admission: Admission,
    private readonly session: SessionValues,
  ) {}

  /** Always the same object until one of the three changes, and the file's own if the others set nothing. */
  values(placement?: Placement): EngineValues {
    const file = this.config().engine;
    const own = this.session.current;
    const base = placement ? this.ofQueue(placement) : this.ofRoute();
    const values = own ? narrowed(base, own) : base;
    return values === file ? file : withinFile(file, values);
  }

  /** Without the session's. */
  ofQueue(placement: Placement): EngineValues {
    const { engine } = this.admission.queueFor(placement);
    return engine ? overridden(this.config().engine, engine) : this.config().engine;
  }

  /** Statements of one message share their values: the first queue that sets one decides, and the lowest cap. */
  private ofRoute(): EngineValues {
    const { route } = this;
    let values: EngineValues | undefined;
    for (const placement of route?.placements ?? []) {
      const next = this.ofQueue(placement);
      values = values && values !== next ? narrowed(next, values) : next;
    }
    return values ?? (route?.explained ? this.ofQueue(route.explained) : this.config().engine);
  }
}
