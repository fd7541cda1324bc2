import { AnalysisThread } from '../../statement/analysis-thread.js';
import type { Shape, SqlText } from '../../statement/shape.js';
import { ShapeCache } from '../../statement/shape-cache.js';
import { NO_TAGS } from '../../statement/sqlcommenter.js';
import { type Analysis, analyse, FULL_LIMITS, type Limits, unreadable } from './analyse.js';
import type { AnalysisReply } from './analysis-worker.js';
import { ShapeKey } from './shape-key.js';
import { ReadText } from './sql-text.js';
import type { MysqlRules } from './statement.js';
import { type Source, tokenize } from './tokens.js';

/** Going through a longer text would hold up other clients, so only a worker thread does. */
const MAX_INLINE_BYTES = 256 * 1024;
const INLINE_LIMITS: Limits = { tokens: 10_000, valueBytes: 16 * 1024 };
const WORKER = new URL('./analysis-worker.js', import.meta.url);

/** Turns the bytes of a query into its shape. Only the first text of each shape is analysed. */
export class TextReader {
  private readonly key = new ShapeKey(MAX_INLINE_BYTES);
  private readonly shapes = new ShapeCache();
  // Two threads, so that a text of a few kilobytes never waits behind one of many megabytes.
  private readonly longTexts = new AnalysisThread<MysqlRules, AnalysisReply>(WORKER);
  private readonly hugeTexts = new AnalysisThread<MysqlRules, AnalysisReply>(WORKER);

  /** Never throws or rejects. The result refers to `bytes` and `rules`, which must not change while it is in use. */
  read(bytes: Buffer, rules: MysqlRules): SqlText | Promise<SqlText> {
    if (bytes.length > MAX_INLINE_BYTES) return this.readHuge(bytes, rules);
    const { key } = this;
    key.scan(bytes, rules);
    const tags = key.sawComment ? undefined : NO_TAGS;
    const shape = this.shapes.get(key);
    if (shape !== undefined) return new ReadText(bytes, rules, shape, tags, undefined);
    const analysis = analyseSafely({ bytes, rules }, INLINE_LIMITS);
    if (!analysis.complete) return this.readLong(bytes, rules, key.toString());
    return new ReadText(bytes, rules, this.remember(key.toString(), analysis), tags, analysis.ends);
  }

  async close(): Promise<void> {
    await Promise.all([this.longTexts.close(), this.hugeTexts.close()]);
  }

  private async readLong(bytes: Buffer, rules: MysqlRules, key: string): Promise<SqlText> {
    const reply = await this.longTexts.analyse(bytes, plainRules(rules));
    const analysis = reply ?? analyseSafely({ bytes, rules }, FULL_LIMITS);
    return new ReadText(bytes, rules, this.remember(key, analysis), reply?.tags, analysis.ends);
  }

  private async readHuge(bytes: Buffer, rules: MysqlRules): Promise<SqlText> {
    const reply = await this.hugeTexts.analyse(bytes, plainRules(rules));
    if (reply !== undefined) return new ReadText(bytes, rules, reply.shape, reply.tags, reply.ends);
    // What was too much for a thread of its own must not run on this one.
    const head = tokenize({ bytes: bytes.subarray(0, MAX_INLINE_BYTES), rules }, INLINE_LIMITS.tokens);
    const { shape, ends } = unreadable(head.tokens, bytes.length);
    return new ReadText(bytes, rules, shape, NO_TAGS, ends);
  }

  private remember(key: string, { shape, reusable }: Analysis): Shape {
    return reusable ? this.shapes.remember(key, shape) : shape;
  }
}

function plainRules({ dialect, standardStrings, encoding, ansiQuotes, isMariaDb, version }: MysqlRules): MysqlRules {
  return { dialect, standardStrings, encoding, ansiQuotes, isMariaDb, version };
}

/** A fault in the analyser must cost its client a pinned connection, and no more. */
function analyseSafely(source: Source, limits: Limits): Analysis {
  try {
    return analyse(source, limits);
  } catch {
    return unreadable([], source.bytes.length);
  }
}
