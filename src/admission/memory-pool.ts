import { GatewayError } from '../errors.js';

/** An amount of memory, and the properties that it comes from. */
export interface MemoryAmount {
  readonly bytes: number;
  /** Such as `query.max-memory = 2GB`. */
  readonly cause: string;
}

/** What the statements of a warehouse may reserve together on one node. `bytes` is `Infinity` if nobody knows. */
export interface MemoryBudget extends MemoryAmount {
  /** The engine runs in this process, so its one node is the gateway's. */
  readonly isEmbedded: boolean;
}

/** The memory of one warehouse. Its scheduler says whose turn it is. */
export class MemoryPool {
  /** Undefined: the engine takes no limits, and nothing is reserved. */
  budget: MemoryBudget | undefined = undefined;
  reserved = 0;
  /** Statements that wait, for whatever reason, and will need a reservation. */
  waiting = 0;
  refused = 0;

  get limit(): number {
    return this.budget?.bytes ?? Number.POSITIVE_INFINITY;
  }

  fits(bytes: number): boolean {
    return bytes === 0 || this.reserved + bytes <= this.limit;
  }

  /** Counts and returns the refusal of a reservation that no wait would make room for. */
  refuseIfOversized(wanted: MemoryAmount | undefined, warehouse: string): GatewayError | undefined {
    if (wanted === undefined || wanted.bytes <= this.limit) return undefined;
    this.refused++;
    return new GatewayError(
      'queue-full',
      `the statement reserves more memory than warehouse ${warehouse} has (${this.cite(wanted)})`,
      { hint: 'Lower the limit for this session, for its queue or in the file.' },
    );
  }

  cite(wanted: MemoryAmount): string {
    return `${wanted.cause}, ${this.budget?.cause}`;
  }
}
