import { createHash } from 'node:crypto';

/** Random choices that a seed repeats. */
export class Dice {
  private pool = Buffer.alloc(0);
  private rolls = 0;

  constructor(private readonly seed: string | number) {}

  /** From 0 up to, and not including, `bound`. */
  below(bound: number): number {
    if (this.pool.length === 0)
      this.pool = createHash('sha512')
        .update(`${this.seed} ${this.rolls++}`)
        .digest();
    const value = this.pool.readUInt32BE();
    this.pool = this.pool.subarray(4);
    return Math.floor((value / 2 ** 32) * bound);
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]);
  }
}
