import { parentPort } from 'node:worker_threads';
import { loadModule } from 'libpg-query';
import { analyse, FULL_LIMITS } from './analyse.js';
import type { AnalysisReply, AnalysisRequest } from './analysis-thread.js';
import { tagsOf } from './sql-text.js';

await loadModule();

parentPort?.on('message', ({ buffer, rules }: AnalysisRequest) => {
  const source = { bytes: Buffer.from(buffer), rules };
  const reply: AnalysisReply = { ...analyse(source, FULL_LIMITS), tags: tagsOf(source) };
  parentPort?.postMessage(reply);
});
