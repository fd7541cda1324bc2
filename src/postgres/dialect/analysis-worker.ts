import { parentPort } from 'node:worker_threads';
import { loadModule } from 'libpg-query';
import type { AnalysisRequest } from '../../statement/analysis-thread.js';
import type { LexRules } from '../../statement/shape.js';
import { type Analysis, analyse, FULL_LIMITS } from './analyse.js';
import { ReadText } from './sql-text.js';
import { customSettingNames } from './texts.js';

export interface AnalysisReply extends Analysis {
  readonly tags: readonly string[];
  readonly settingNames: readonly string[];
}

await loadModule();

parentPort?.on('message', ({ buffer, rules }: AnalysisRequest<LexRules>) => {
  const bytes = Buffer.from(buffer);
  const analysis = analyse({ bytes, rules }, FULL_LIMITS);
  const text = new ReadText(bytes, rules, analysis.shape, undefined, analysis.ranges, undefined);
  const reply: AnalysisReply = { ...analysis, tags: text.tags, settingNames: customSettingNames(text) };
  parentPort?.postMessage(reply);
});
