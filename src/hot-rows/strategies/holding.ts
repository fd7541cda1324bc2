import type { Waiter } from '../../routing/task.js';
import type { CounterTable } from './counter-table.js';
import type { Claim, RowName } from './known-rows.js';
import { ShardUse } from './shards/shard-use.js';
import type { Shards } from './shards/shards.js';

/** Beyond this many statements, a transaction counts as a write of the whole table. */
const MAX_CLAIMS = 200;

/** What one open transaction has done to one table. */
export class Holding {
  shardUse: ShardUse | undefined;
  private readonly claims: Claim[] = [];
  /** Those that went to the table itself, and so may hold a row's lock. */
  private readonly locking: Claim[] = [];

  constructor(private readonly table: CounterTable) {}

  claim(claim: Claim, locks: boolean): void {
    const { length } = this.claims;
    if (length > MAX_CLAIMS) return;
    const kept = length < MAX_CLAIMS ? claim : { row: undefined, sum: undefined };
    this.table.known.open(kept);
    this.claims.push(kept);
    if (locks || kept !== claim) this.locking.push(kept);
  }

  /** Without a name: any row. */
  mayHold(name: RowName | undefined): boolean {
    const id = name?.targetId;
    return (
      this.shardUse?.hasFolded === true ||
      this.locking.some(({ row }) => id === undefined || (row?.targetId ?? id) === id)
    );
  }

  use(shards: Shards, waiter: Waiter): ShardUse {
    // A store is replaced only when no transaction has a slot of it.
    if (this.shardUse?.shards !== shards) this.shardUse = new ShardUse(shards, waiter);
    return this.shardUse;
  }

  end(): void {
    this.shardUse?.end();
    for (const claim of this.claims) this.table.known.close(claim);
  }
}
