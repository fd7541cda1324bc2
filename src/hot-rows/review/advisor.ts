import type { ClientActivity, StatementRun } from '../../catalog/activity.js';
import type { HotRowHost } from '../host.js';

/** Reviews live traffic. */
export class Advisor {
  constructor(readonly host: HotRowHost) {}

  /** Called for every finished statement. */
  see(_client: ClientActivity, _run: StatementRun): void {}
}
