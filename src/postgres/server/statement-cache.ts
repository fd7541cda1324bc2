import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';

/** The statements prepared on one server connection, by a key that says when they can be shared. */
export class StatementCache {
  /** Names that the server may still hold, but that nobody will use again. */
  readonly unwanted = new Set<string>();
  private readonly names: LRUCache<string, string>;
  /** No name that a client chooses will meet ours. */
  private readonly prefix = `sluice_${randomBytes(4).toString('hex')}_`;
  private made = 0;

  constructor(limit: number) {
    this.names = new LRUCache({
      maxSize: limit,
      sizeCalculation: (): number => 1,
      dispose: (name: string, _key: string, reason: LRUCache.DisposeReason): void => {
        if (reason !== 'delete') this.unwanted.add(name);
      },
    });
  }

  get size(): number {
    return this.names.size;
  }

  nameOf(key: string): string | undefined {
    return this.names.get(key);
  }

  /** A new name, under which the caller must prepare the statement. */
  add(key: string): string {
    const name = this.prefix + (this.made++).toString(36);
    this.names.set(key, name);
    return name;
  }

  rekey(from: string, to: string): void {
    const name = this.names.peek(from);
    if (name === undefined) return;
    this.names.delete(from);
    this.names.set(to, name);
  }

  forget(key: string): void {
    const name = this.names.peek(key);
    if (name === undefined) return;
    this.names.delete(key);
    this.unwanted.add(name);
  }

  takeUnwanted(): string[] {
    const names = [...this.unwanted];
    this.unwanted.clear();
    return names;
  }

  /** The server has dropped them all. */
  clear(): void {
    this.names.clear();
    this.unwanted.clear();
  }

  owns(name: string): boolean {
    return name.startsWith(this.prefix);
  }
}
