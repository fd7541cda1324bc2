import { Gate } from './gate.js';
import type { HotRowHost } from './host.js';
import { Line } from './line.js';
import type { Place } from './row-record.js';

/** The lines and gates of the rows that somebody is at. Each is dropped as it empties. */
export class Turns {
  private readonly lines = new Map<string, Line>();
  private readonly gates = new Map<string, Gate>();

  constructor(private readonly host: Pick<HotRowHost, 'config' | 'admission' | 'rows'>) {}

  lineFor(place: Place, lane: string, rowId: string): Line {
    const { lines, host } = this;
    const id = idOf(place, lane, rowId);
    let line = lines.get(id);
    if (line === undefined) {
      line = new Line({
        clock: host.admission.clock,
        onUpdate: (): void => host.rows.countUpdate(place, rowId),
        onEmpty: (): void => void lines.delete(id),
      });
      lines.set(id, line);
    }
    return line;
  }

  gateFor(place: Place, lane: string, rowId: string): Gate {
    const { gates } = this;
    const id = idOf(place, lane, rowId);
    let gate = gates.get(id);
    if (gate === undefined) {
      gate = new Gate(
        () => this.widthAt(place.warehouse),
        () => gates.delete(id),
      );
      gates.set(id, gate);
    }
    return gate;
  }

  /** Half of the pool is left for other work. */
  private widthAt(warehouse: string): number {
    const { hotRows, warehouses } = this.host.config();
    const half = Math.max(1, (warehouses.get(warehouse)?.poolSize ?? 0) >> 1);
    return hotRows.transactionsPerRow === Infinity ? Infinity : Math.min(hotRows.transactionsPerRow, half);
  }
}

function idOf({ warehouse, database }: Place, lane: string, rowId: string): string {
  return `${warehouse}\0${database}\0${lane}\0${rowId}`;
}
