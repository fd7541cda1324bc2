import type { LiveConfig } from '../config/config.js';
import { Gate } from './gate.js';
import type { RowRecord } from './row-record.js';

/** The gates of the rows that some transaction has begun with. Each is dropped as it empties. */
export class Gates {
  private readonly gates = new Map<string, Gate>();

  constructor(private readonly config: LiveConfig) {}

  gateFor(record: RowRecord, lane: string): Gate {
    const { gates } = this;
    const id = `${lane}\0${record.id}`;
    let gate = gates.get(id);
    if (gate === undefined) {
      gate = new Gate(
        () => this.widthAt(record.place.warehouse),
        () => gates.delete(id),
      );
      gates.set(id, gate);
    }
    return gate;
  }

  /** Half of the pool is left for other work. */
  private widthAt(warehouse: string): number {
    const { hotRows, warehouses } = this.config();
    const half = Math.max(1, (warehouses.get(warehouse)?.poolSize ?? 0) >> 1);
    return hotRows.transactionsPerRow === Infinity ? Infinity : Math.min(hotRows.transactionsPerRow, half);
  }
}
