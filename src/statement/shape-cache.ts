import { LRUCache } from 'lru-cache';
import { RecentShapes } from './recent-shapes.js';
import type { Shape } from './shape.js';
import type { ShapeKeyBase } from './shape-key.js';

const MAX_SHAPES = 10_000;
const MAX_CACHE_BYTES = 64 * 1024 * 1024;

/** A rough count of the bytes that a shape keeps alive. */
function sizeOf({ statements }: Shape, key: string): number {
  return 256 + 4 * key.length + 2048 * new Set(statements).size;
}

/** The shapes that were used last, by their keys. */
export class ShapeCache {
  private readonly recent = new RecentShapes();
  private readonly shapes = new LRUCache<string, Shape>({
    max: MAX_SHAPES,
    maxSize: MAX_CACHE_BYTES,
    sizeCalculation: sizeOf,
  });

  get(key: ShapeKeyBase): Shape | undefined {
    return this.recent.get(key) ?? this.recall(key);
  }

  /** Gives the shape to use, which is an earlier one if two texts were analysed at the same time. */
  remember(key: string, shape: Shape): Shape {
    const earlier = this.shapes.get(key);
    if (earlier === undefined) this.shapes.set(key, shape);
    return earlier ?? shape;
  }

  private recall(key: ShapeKeyBase): Shape | undefined {
    const shape = this.shapes.get(key.toString());
    if (shape !== undefined) this.recent.set(key, shape);
    return shape;
  }
}
