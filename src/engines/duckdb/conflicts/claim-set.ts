import { ANY_ROW, type Claim, type Key, type Way } from './claims.js';

const MAX_KEYS = 1000;
const MAX_TABLES = 1000;

/** Claims in bounded memory: too many keys of a table stand for all its rows, and too many tables for all tables. */
export class ClaimSet {
  private readonly ways: Record<Way, Map<string, Key[]>> = { 'in place': new Map(), 'by deleting': new Map() };
  private keyCount = 0;
  private isEverything = false;

  add({ table, way, key }: Claim): void {
    const tables = this.ways[way];
    const keys = tables.get(table) ?? [];
    if (this.isEverything || keys[0] === ANY_ROW || isSame(keys.at(-1), key)) return;
    if (key.size === 0 || this.keyCount >= MAX_KEYS) {
      this.keyCount -= keys.length;
      tables.set(table, [ANY_ROW]);
    } else {
      this.keyCount++;
      keys.push(key);
      tables.set(table, keys);
    }
    this.isEverything = tables.size > MAX_TABLES;
  }

  addAll(other: ClaimSet): void {
    this.isEverything ||= other.isEverything;
    for (const way of ['in place', 'by deleting'] as const) {
      for (const [table, keys] of other.ways[way]) for (const key of keys) this.add({ table, way, key });
    }
  }

  /** The first of the claims that may be on a row that one of these has in the other way. */
  clash(claims: readonly Claim[]): Claim | undefined {
    return claims.find(({ table, way, key }) => {
      const keys = this.ways[way === 'in place' ? 'by deleting' : 'in place'].get(table);
      return this.isEverything || keys?.some((other) => mayOverlap(key, other));
    });
  }
}

function mayOverlap(one: Key, other: Key): boolean {
  for (const [column, value] of one) if ((other.get(column) ?? value) !== value) return false;
  return true;
}

function isSame(one: Key | undefined, other: Key): boolean {
  return one?.size === other.size && [...one].every(([column, value]) => other.get(column) === value);
}
