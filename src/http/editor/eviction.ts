import type { ClientFacts } from '../../admission/ticket.js';

interface Stored {
  readonly owner: Pick<ClientFacts, 'warehouse' | 'user'>;
  readonly endedAt: number | undefined;
  readonly result: { readonly bytes: number };
}

export function accountOf({ warehouse, user }: Stored['owner']): string {
  return JSON.stringify([warehouse, user]);
}

/** The oldest result of the account that stores the most, so that nobody can push the others' results out. */
export function nextToEvict<T extends Stored>(oldestFirst: Iterable<T>): T | undefined {
  const accounts = new Map<string, { bytes: number; oldest: T | undefined }>();
  for (const statement of oldestFirst) {
    const key = accountOf(statement.owner);
    const account = accounts.get(key) ?? { bytes: 0, oldest: undefined };
    accounts.set(key, account);
    account.bytes += statement.result.bytes;
    if (statement.endedAt !== undefined && statement.result.bytes > 0) account.oldest ??= statement;
  }
  return [...accounts.values()].sort((one, other) => other.bytes - one.bytes).find(({ oldest }) => oldest)?.oldest;
}
