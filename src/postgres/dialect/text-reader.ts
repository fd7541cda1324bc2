import { loadModule } from 'libpg-query';
import { AnalysisThread } from '../../statement/analysis-thread.js';
import type { LexRules, Shape, SqlText } from '../../statement/shape.js';
import { ShapeCache } from '../../statement/shape-cache.js';
import { NO_TAGS } from '../../statement/sqlcommenter.js';
import { type Analysis, analyse, FULL_LIMITS, type Limits } from './analyse.js';
import type { AnalysisReply } from './analysis-worker.js';
import { ShapeKey } from './shape-key.js';
import { MAX_INLINE_BYTES, ReadText, tagsOf } from './sql-text.js';

const INLINE_LIMITS: Limits = { tokens: 10_000, parserBytes: 4096, valueBytes: 16 * 1024 };
const WORKER = new URL('./analysis-worker.js', import.meta.url);

/** Turns the bytes of a query into its shape. Only the first text of each shape is parsed. */
export class TextReader {
  private readonly key = new ShapeKey(MAX_INLINE_BYTES);
  private readonly shapes = new ShapeCache();
  // Two threads, so that a text of a few kilobytes never waits behind one of many megabytes.
  private readonly longTexts = new AnalysisThread<LexRules, AnalysisReply>(WORKER);
  private readonly hugeTexts = new AnalysisThread<LexRules, AnalysisReply>(WORKER);

  private constructor() {}

  static async create(): Promise<TextReader> {
    await loadModule();
    return new TextReader();
  }

  /** Never throws or rejects. The result refers to `bytes`, which must not change while it is in use. */
  read(bytes: Buffer, rules: LexRules): SqlText | Promise<SqlText> {
    if (bytes.length > MAX_INLINE_BYTES) return this.readHuge(bytes, rules);
    const { key } = this;
    key.scan(bytes, rules);
    const tags = key.sawComment ? undefined : NO_TAGS;
    const shape = this.shapes.get(key);
    if (shape !== undefined) return new ReadText(bytes, rules, shape, tags, undefined, key.literals);
    const analysis = analyse({ bytes, rules }, INLINE_LIMITS);
    if (!analysis.complete) return this.readLong(bytes, rules, key.toString(), key.literals);
    return new ReadText(bytes, rules, this.remember(key.toString(), analysis), tags, analysis.ranges, key.literals);
  }

  async close(): Promise<void> {
    await Promise.all([this.longTexts.close(), this.hugeTexts.close()]);
  }

  private async readLong(
    bytes: Buffer,
    rules: LexRules,
    key: string,
    literals: ReadText['literals'],
  ): Promise<SqlText> {
    const reply = await this.longTexts.analyse(bytes, plainRules(rules));
    const analysis = reply ?? analyse({ bytes, rules }, FULL_LIMITS);
    const shape = this.remember(key, analysis);
    return new ReadText(bytes, rules, shape, reply?.tags, analysis.ranges, literals, reply?.settingNames);
  }

  private async readHuge(bytes: Buffer, rules: LexRules): Promise<SqlText> {
    const reply = await this.hugeTexts.analyse(bytes, plainRules(rules));
    if (reply !== undefined) {
      return new ReadText(bytes, rules, reply.shape, reply.tags, reply.ranges, undefined, reply.settingNames);
    }
    // What was too much for a thread of its own must not run on this one.
    const head = { bytes: bytes.subarray(0, MAX_INLINE_BYTES), rules };
    const { shape } = analyse(head, INLINE_LIMITS, false);
    return new ReadText(bytes, rules, shape, tagsOf(head), [0, bytes.length], undefined, []);
  }

  private remember(key: string, { shape, reusable }: Analysis): Shape {
    return reusable ? this.shapes.remember(key, shape) : shape;
  }
}

function plainRules({ standardStrings, encoding }: LexRules): LexRules {
  return { standardStrings, encoding };
}
