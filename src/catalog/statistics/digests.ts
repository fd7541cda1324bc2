import type { ClientFacts } from '../../admission/ticket.js';
import type { StatementShape } from '../../statement/shape.js';
import { truncate } from '../text.js';
import { Tally } from './tally.js';

export const MAX_DIGESTS = 5000;
const MAX_TEXT_LENGTH = 2048;

export interface DigestEntry {
  /** The last to send it. */
  client: ClientFacts;
  readonly account: string;
  readonly digest: string;
  readonly commandTag: string;
  readonly text: string;
  readonly tally: Tally;
  /** Calls, halved at each eviction so that what was busy long ago gives way. */
  heat: number;
}

/** A tally for each digest of each account. When full, the colder half is folded into `evicted`. */
export class Digests {
  entries: DigestEntry[] = [];
  readonly evicted = new Tally();
  private readonly byAccount = new Map<string, Map<string, DigestEntry>>();
  private readonly accounts = new WeakMap<ClientFacts, string>();

  tallyFor(client: ClientFacts, statement: StatementShape): Tally {
    const account = this.accounts.get(client) ?? this.nameAccount(client);
    const entry = this.byAccount.get(account)?.get(statement.digest) ?? this.add(client, account, statement);
    entry.heat++;
    entry.client = client;
    return entry.tally;
  }

  private nameAccount(client: ClientFacts): string {
    const account = JSON.stringify([client.warehouse, client.database, client.user]);
    this.accounts.set(client, account);
    return account;
  }

  private add(client: ClientFacts, account: string, { digest, commandTag, normalized }: StatementShape): DigestEntry {
    if (this.entries.length >= MAX_DIGESTS) this.evict();
    const text = truncate(normalized, MAX_TEXT_LENGTH);
    const entry = { client, account, digest, commandTag, text, tally: new Tally(), heat: 0 };
    this.entries.push(entry);
    this.byAccount.set(account, (this.byAccount.get(account) ?? new Map()).set(digest, entry));
    return entry;
  }

  private evict(): void {
    this.entries.sort((a, b) => b.heat - a.heat);
    for (const { account, digest, tally } of this.entries.splice(MAX_DIGESTS / 2)) {
      this.evicted.absorb(tally);
      const ofAccount = this.byAccount.get(account);
      ofAccount?.delete(digest);
      if (ofAccount?.size === 0) this.byAccount.delete(account);
    }
    for (const entry of this.entries) entry.heat = Math.floor(entry.heat / 2);
  }
}
