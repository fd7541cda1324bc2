import { subtract } from '../../hot-rows/amount.js';
import type { IncrementPlan } from '../../statement/rows/plan.js';
import { decodeNumeric, encodeNumeric } from '../adapter/numeric.js';
import { dataRow } from '../protocol/backend.js';
import { isBinary } from '../protocol/frontend.js';
import { MessageReader } from '../protocol/reader.js';
import { type Command, plainCommand } from './command.js';
import type { BoundValues } from './values.js';

type Row = readonly (Buffer | null)[];

/** Works out, from the row that a merged statement returned, the one that each member would have got. */
export class ReturnedRow {
  private readonly columns: readonly string[];
  /** The times that members gave, where they differ from the last one's, each with its place in `timesQuery`. */
  private readonly times = new Map<string, { readonly sql: string; readonly format: number; readonly at: number }>();

  constructor(
    private readonly plan: IncrementPlan,
    members: readonly BoundValues[],
    private readonly last: BoundValues,
  ) {
    this.columns = plan.returned ?? [];
    for (const [position, name] of this.columns.entries()) {
      const stamp = this.stampOf(name);
      if (!stamp) continue;
      const types = [last.typeOf(stamp.slot) ?? [], ...stamp.slot.casts, stamp.column.type].flat();
      const format = Number(this.isBinaryAt(position));
      for (const member of members) {
        // One that differs from another member's is a plain time, and so safe between quotes.
        const text = member.text(stamp.slot);
        if (text === last.text(stamp.slot) || this.times.has(`${position} ${text}`)) continue;
        const sql = types.reduce((inner, type) => `CAST(${inner} AS ${type})`, `'${text}'`);
        this.times.set(`${position} ${text}`, { sql, format, at: this.times.size });
      }
    }
  }

  /** Has the server write the members' own times as it would have returned them. */
  timesQuery(): Command | undefined {
    const times = [...this.times.values()];
    if (times.length === 0) return undefined;
    return plainCommand(
      `SELECT ${times.map(({ sql }) => sql)}`,
      times.map(({ format }) => format),
    );
  }

  /** `later`: what the members after this one added to each counter. */
  messageFor(member: BoundValues, row: Row, times: Row, later: readonly string[]): Buffer {
    return dataRow(
      row.map((value, position) => {
        const name = this.columns[position] as string;
        const counter = this.plan.counters.findIndex(({ column }) => column.name === name);
        if (counter >= 0) return value && this.stepBack(value, position, counter, later[counter] as string);
        const stamp = this.stampOf(name);
        const time = stamp && this.times.get(`${position} ${member.text(stamp.slot)}`);
        return time ? (times[time.at] as Buffer) : value;
      }),
    );
  }

  private stampOf(name: string): IncrementPlan['stamps'][number] | undefined {
    return this.plan.stamps.find(({ column, isStored }) => isStored && column.name === name);
  }

  private isBinaryAt(position: number): boolean {
    return isBinary(this.last.bind.resultFormats, position);
  }

  private stepBack(value: Buffer, position: number, counter: number, amount: string): Buffer {
    if (!this.isBinaryAt(position)) return Buffer.from(less(value.toString('latin1'), amount));
    // DuckDB's widest integers travel as numerics.
    const { kind, type } = (this.plan.counters[counter] as IncrementPlan['counters'][number]).column;
    if (kind === 'decimal' || /hugeint|ubigint/i.test(type)) {
      const text = decodeNumeric(new MessageReader(value, 0)) ?? '';
      return /\d$/.test(text) ? encodeNumeric(subtract(text, amount)) : value;
    }
    const earlier = Buffer.alloc(8);
    const final = value.length === 8 ? value.readBigInt64BE() : BigInt(value.readIntBE(0, value.length));
    earlier.writeBigInt64BE(final - BigInt(amount));
    return earlier.subarray(8 - value.length);
  }
}

/** NaN and the infinities stay as they are. */
function less(value: string, amount: string): string {
  return /\d$/.test(value) ? subtract(value, amount) : value;
}
