import { loadModule } from 'libpg-query';
import { LRUCache } from 'lru-cache';
import type { LexRules, Shape, SqlText } from '../../statement/shape.js';
import { NO_TAGS } from '../../statement/sqlcommenter.js';
import { type Analysis, analyse, FULL_LIMITS, type Limits } from './analyse.js';
import { AnalysisThread } from './analysis-thread.js';
import { ShapeKeys } from './shape-key.js';
import { ReadText } from './sql-text.js';

const MAX_INLINE_BYTES = 256 * 1024;
const INLINE_LIMITS: Limits = { tokens: 10_000, parserBytes: 4096 };
const MAX_SHAPES = 10_000;
const MAX_CACHE_BYTES = 64 * 1024 * 1024;

/** A rough count of the bytes that a shape keeps alive. */
function sizeOf({ statements }: Shape, key: string): number {
  return 256 + 4 * key.length + 2048 * new Set(statements).size;
}

/** Turns the bytes of a query into its shape. Only the first text of each shape is parsed. */
export class TextReader {
  private readonly keys = new ShapeKeys(MAX_INLINE_BYTES);
  private readonly shapes = new LRUCache<string, Shape>({
    max: MAX_SHAPES,
    maxSize: MAX_CACHE_BYTES,
    sizeCalculation: sizeOf,
  });
  // Two threads, so that a text of a few kilobytes never waits behind one of many megabytes.
  private readonly longTexts = new AnalysisThread();
  private readonly hugeTexts = new AnalysisThread();

  private constructor() {}

  static async create(): Promise<TextReader> {
    await loadModule();
    return new TextReader();
  }

  /** Never throws or rejects. The result refers to `bytes`, which must not change while it is in use. */
  read(bytes: Buffer, rules: LexRules): SqlText | Promise<SqlText> {
    if (bytes.length > MAX_INLINE_BYTES) return this.readHuge(bytes, rules);
    const key = this.keys.keyOf(bytes, rules);
    const tags = this.keys.sawComment ? undefined : NO_TAGS;
    const shape = this.shapes.get(key);
    if (shape !== undefined) return new ReadText(bytes, rules, shape, tags, undefined);
    const analysis = analyse({ bytes, rules }, INLINE_LIMITS);
    if (!analysis.complete) return this.readLong(bytes, rules, key);
    return new ReadText(bytes, rules, this.remember(key, analysis), tags, analysis.ranges);
  }

  async close(): Promise<void> {
    await Promise.all([this.longTexts.close(), this.hugeTexts.close()]);
  }

  private async readLong(bytes: Buffer, rules: LexRules, key: string): Promise<SqlText> {
    const reply = await this.longTexts.analyse({ bytes, rules });
    const analysis = reply ?? analyse({ bytes, rules }, FULL_LIMITS);
    return new ReadText(bytes, rules, this.remember(key, analysis), reply?.tags, analysis.ranges);
  }

  private async readHuge(bytes: Buffer, rules: LexRules): Promise<SqlText> {
    const reply = await this.hugeTexts.analyse({ bytes, rules });
    const { shape, ranges } = reply ?? analyse({ bytes, rules }, INLINE_LIMITS);
    return new ReadText(bytes, rules, shape, reply?.tags, ranges);
  }

  private remember(key: string, { shape, reusable }: Analysis): Shape {
    if (!reusable) return shape;
    const earlier = this.shapes.get(key);
    if (earlier === undefined) this.shapes.set(key, shape);
    return earlier ?? shape;
  }
}
