/** A first-in, first-out list whose operations take constant time on average at any length. */
export class Fifo<Item> {
  private items: (Item | undefined)[] = [];
  private head = 0;
  private tail = 0;

  get length(): number {
    return this.tail - this.head;
  }

  get first(): Item | undefined {
    return this.head < this.tail ? this.items[this.head] : undefined;
  }

  get last(): Item | undefined {
    return this.head < this.tail ? this.items[this.tail - 1] : undefined;
  }

  push(item: Item): void {
    this.items[this.tail++] = item;
  }

  shift(): Item | undefined {
    if (this.head === this.tail) return undefined;
    const item = this.items[this.head];
    this.items[this.head++] = undefined;
    if (this.head >= 32 && this.head * 2 >= this.tail) {
      this.items = this.items.slice(this.head, this.tail);
      this.tail -= this.head;
      this.head = 0;
    } else if (this.head === this.tail) {
      this.head = this.tail = 0;
    }
    return item;
  }

  toArray(): Item[] {
    return this.items.slice(this.head, this.tail) as Item[];
  }

  /** Takes out the newest item. */
  pop(): Item | undefined {
    if (this.head === this.tail) return undefined;
    const item = this.items[--this.tail];
    this.items[this.tail] = undefined;
    return item;
  }
}
