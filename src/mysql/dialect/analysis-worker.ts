import { parentPort } from 'node:worker_threads';
import type { AnalysisRequest } from '../../statement/analysis-thread.js';
import { type Analysis, analyse, FULL_LIMITS } from './analyse.js';
import { tagsOf } from './sql-text.js';
import type { MysqlRules } from './statement.js';

export interface AnalysisReply extends Analysis {
  readonly tags: readonly string[];
}

parentPort?.on('message', ({ buffer, rules }: AnalysisRequest<MysqlRules>) => {
  const source = { bytes: Buffer.from(buffer), rules };
  const reply: AnalysisReply = {
    ...analyse(source, FULL_LIMITS),
    tags: source.bytes.includes('/*') ? tagsOf(source) : [],
  };
  parentPort?.postMessage(reply);
});
