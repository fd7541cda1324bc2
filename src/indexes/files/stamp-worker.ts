import { type Stats, statSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import type { AnalysisRequest } from '../../statement/analysis-thread.js';
import type { LexRules } from '../../statement/shape.js';
import { packStamps } from './stamps.js';

function statIfPossible(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

parentPort?.on('message', ({ buffer }: AnalysisRequest<LexRules>) => {
  const stamps = packStamps(Buffer.from(buffer).toString().split('\0').map(statIfPossible));
  parentPort?.postMessage(stamps, [stamps.buffer]);
});
