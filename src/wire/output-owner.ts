import type { LiveConfig } from '../config/config.js';
import type { EngineValues } from '../config/engine-values.js';
import type { Runs } from '../routing/runs.js';
import { SpillAccount } from '../spill/account.js';
import { Segments } from '../spill/segments.js';
import { SpillSpace } from '../spill/space.js';
import { limitsOf, type OutputLimits } from './output-limits.js';

export interface SpoolingClient {
  readonly runs: Runs;
  engineValues(): EngineValues;
}

/** What a client's output needs of its session. */
export class OutputOwner {
  /** A MySQL session gets a new client at each reset. */
  constructor(
    private readonly session: { readonly client: SpoolingClient },
    private readonly config: LiveConfig,
    readonly wake: () => void,
  ) {}

  /** For the statement in hand. */
  limits(): OutputLimits {
    return limitsOf(this.session.client.engineValues());
  }

  /** Each write is charged to the statement that is being answered, or that last was. */
  newDisk(): Segments {
    let latest: SpillAccount | undefined;
    return new Segments(SpillSpace.of(this.config), () => {
      const { client } = this.session;
      const run = client.runs.current;
      latest = (run ? run.spill : latest) ?? new SpillAccount(client.engineValues());
      if (run) run.spill = latest;
      return latest;
    });
  }
}
