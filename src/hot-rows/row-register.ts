import type { ClientFacts } from '../admission/ticket.js';
import type { RowActivity } from './activity.js';
import type { RowCounts } from './strategies/strategy.js';

export class RowRegister implements RowCounts {
  countUpdate(_where: Pick<ClientFacts, 'warehouse' | 'database'>, _rowId: string): void {}

  /** The busiest first. */
  activity(): RowActivity[] {
    return [];
  }
}
