import type { Shape } from './shape.js';
import type { ShapeKeyBase } from './shape-key.js';

const SLOT_BITS = 10;
const SLOTS = 1 << SLOT_BITS;
const WORDS_PER_SLOT = 256;

/** Finds the shape of a short key without making a string of it. Each key has one slot, and the latest takes it. */
export class RecentShapes {
  private readonly words = new Int32Array(SLOTS * WORDS_PER_SLOT);
  private readonly wordCounts = new Int32Array(SLOTS);
  private readonly shapes = new Array<Shape | undefined>(SLOTS).fill(undefined);

  get(key: ShapeKeyBase): Shape | undefined {
    if (!fits(key)) return undefined;
    const { words, wordCount } = key;
    const slot = slotOf(key);
    if (this.wordCounts[slot] !== wordCount) return undefined;
    const stored = this.words;
    const first = slot * WORDS_PER_SLOT;
    for (let at = 0; at < wordCount; at++) if (stored[first + at] !== words[at]) return undefined;
    return this.shapes[slot];
  }

  set(key: ShapeKeyBase, shape: Shape): void {
    if (!fits(key)) return;
    const { words, wordCount } = key;
    const slot = slotOf(key);
    for (let at = 0; at < wordCount; at++) this.words[slot * WORDS_PER_SLOT + at] = words[at] as number;
    this.wordCounts[slot] = wordCount;
    this.shapes[slot] = shape;
  }
}

function fits({ isAscii, wordCount }: ShapeKeyBase): boolean {
  return isAscii && wordCount <= WORDS_PER_SLOT;
}

/** Multiplicative hashing by the golden ratio, whose high bits are the well mixed ones. */
function slotOf({ words, wordCount }: ShapeKeyBase): number {
  let hash = 0;
  for (let at = 0; at < wordCount; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ (words[at] as number), 0x9e3779b1);
  return hash >>> (32 - SLOT_BITS);
}
