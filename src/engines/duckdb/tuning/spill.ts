import { mkdtemp } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { MemoryAmount } from '../../../admission/memory-pool.js';
import type { LiveConfig } from '../../../config/config.js';
import { type EngineValues, valueOrDefault } from '../../../config/engine-values.js';
import { amountOf, least } from '../../../config/memory-limits.js';
import { GatewayError } from '../../../errors.js';
import { makeOwnFolder, roomOnDisk } from '../../../spill/folders.js';
import { SpillSpace } from '../../../spill/space.js';
import type { Load } from './seat.js';

export const PATHS = 'experimental.spiller-spill-path';
const THRESHOLD = 'experimental.spiller-max-used-space-threshold';
const PER_NODE = 'experimental.max-spill-per-node';
const PER_QUERY = 'experimental.query-max-spill-per-node';
const OPERATORS = ['experimental.spill-order-by', 'experimental.spill-window-operator'] as const;

/** Its last name is always DuckDB's default, which is how `checkFileAccess` knows it. DuckDB makes it when needed. */
export async function chooseSpillFolder(file: string, config: LiveConfig): Promise<string> {
  const [first] = config().engine[PATHS] ?? [];
  if (first === undefined) return `${file}.tmp`;
  try {
    // Disks that are all too full at the start may have room later.
    const { folder } = await SpillSpace.of(config)
      .chooseFolder()
      .catch(async () => ({ folder: await makeOwnFolder(first) }));
    return join(await mkdtemp(join(folder, 'duckdb-')), `${basename(file)}.tmp`);
  } catch (error) {
    throw new GatewayError('storage-failure', `cannot use ${PATHS}: ${(error as Error).message}`);
  }
}

/** The property that forbids DuckDB to spill, if one does. */
export function whyNoSpill(values: EngineValues): string | undefined {
  // DuckDB can encrypt safely only with an extension that is not built in.
  if (values['experimental.spill-encryption-enabled']) return 'experimental.spill-encryption-enabled = true';
  if (values['experimental.spill-enabled'] !== false) return undefined;
  const operators = OPERATORS.filter((name) => values[name] === false);
  return `${['experimental.spill-enabled', ...operators].join(' or ')} = false`;
}

export function limitsSpill(values: EngineValues): boolean {
  const names = ['experimental.spill-enabled', PATHS, THRESHOLD, PER_NODE, PER_QUERY] as const;
  return names.some((name) => values[name] !== undefined);
}

/** How much DuckDB may have on disk, its `spilled` bytes included. Undefined leaves that to DuckDB. */
export async function spillLimit(
  config: LiveConfig,
  folder: string,
  spilled: number,
  { statements, spillers }: Load,
): Promise<MemoryAmount | undefined> {
  const values = config().engine;
  const forbidden = whyNoSpill(values);
  if (statements > 0 ? spillers === 0 : forbidden !== undefined) {
    return { bytes: 0, cause: forbidden ?? 'experimental.spill-enabled = false for the running statements' };
  }
  if (!limitsSpill(values)) return undefined;
  const threshold = valueOrDefault(values, THRESHOLD);
  const room = await roomOnDisk(dirname(folder), threshold).catch(() => 0);
  const perQuery = amountOf(PER_QUERY, valueOrDefault(values, PER_QUERY));
  const perNode = amountOf(PER_NODE, valueOrDefault(values, PER_NODE));
  return least(
    { ...perQuery, bytes: perQuery.bytes * Math.max(1, spillers) },
    { ...perNode, bytes: Math.min(perNode.bytes, spilled + SpillSpace.of(config).freeBytes) },
    { bytes: Math.max(0, spilled + room), cause: `${THRESHOLD} = ${threshold}` },
  );
}
