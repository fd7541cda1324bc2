import { parentPort } from 'node:worker_threads';
import { loadModule } from 'libpg-query';
import { analyse, FULL_LIMITS } from './analyse.js';
import type { AnalysisReply, AnalysisRequest } from './analysis-thread.js';
import { ReadText } from './sql-text.js';
import { customSettingNames } from './texts.js';

await loadModule();

parentPort?.on('message', ({ buffer, rules }: AnalysisRequest) => {
  const bytes = Buffer.from(buffer);
  const analysis = analyse({ bytes, rules }, FULL_LIMITS);
  const text = new ReadText(bytes, rules, analysis.shape, undefined, analysis.ranges, undefined);
  const reply: AnalysisReply = { ...analysis, tags: text.tags, settingNames: customSettingNames(text) };
  parentPort?.postMessage(reply);
});
