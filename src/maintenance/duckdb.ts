import { stat } from 'node:fs/promises';
import type { DuckDbBackend } from '../config/config.js';
import type { CatalogScope } from '../statement/plan.js';
import { type Chore, GaveWay, roughSize } from './chore.js';

/** A checkpoint folds the log into the file and frees the space of deleted rows. Unless forced, it never waits. */
export async function findDuckDbChores({ file }: DuckDbBackend, scope: CatalogScope): Promise<Chore[]> {
  const logBytes = await stat(`${file}.wal`).then(
    ({ size }) => size,
    () => 0,
  );
  if (logBytes === 0) return [];
  const [[database] = []] = await scope.query('SELECT current_database()', []);
  const run = async (): Promise<void> => {
    await scope.query('CHECKPOINT', []).catch((error: Error) => {
      throw /other write transactions/.test(error.message) ? new GaveWay('a transaction is writing') : error;
    });
  };
  return [{ database: `${database}`, operation: 'CHECKPOINT', reason: `${roughSize(logBytes)} in its log`, run }];
}
