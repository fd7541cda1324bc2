import type { ClientFacts } from '../../admission/ticket.js';
import type { Task } from '../../routing/task.js';
import type { RowTable } from '../../statement/rows/table.js';
import type { HotRowHost } from '../host.js';
import type { CounterClient, CounterSession, Strategies, StrategyName } from './strategy.js';

/** The counters that have a strategy of their own. */
export class Counters implements Strategies {
  static async open(_host: HotRowHost): Promise<Counters> {
    return new Counters();
  }

  sessionOf(_client: CounterClient): CounterSession {
    return {
      isInvolved: false,
      isBehind: (): boolean => false,
      meet: (): Task<boolean> => {
        throw new Error('no counter has a strategy');
      },
      endStatement: (): void => undefined,
      endTransaction: (): void => undefined,
    };
  }

  strategyOf(_where: Pick<ClientFacts, 'warehouse' | 'database'>, _table: RowTable, _column: string): StrategyName {
    return 'merge';
  }

  /** Call after a reload. */
  reconfigure(): void {}

  /** Call once the clients have left. */
  async close(): Promise<void> {}
}
