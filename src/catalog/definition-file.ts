import { createHash } from 'node:crypto';
import { open, readFile, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Definitions } from '../admission/definitions.js';
import { GatewayError } from '../errors.js';

const FORMAT = 1;
const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** Rejects a file that it cannot trust: starting without the limits would let everything through. */
export async function readDefinitions(file: string): Promise<Definitions> {
  const unusable = (why: string): Error =>
    new Error(`${file} ${why}. Restore it from a backup, or remove it to start without queues and classifiers.`);
  let stored: { format?: unknown; sha256?: unknown; queues?: Definitions } | null;
  try {
    stored = JSON.parse(await readFile(file, 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error instanceof SyntaxError ? unusable('is damaged: it is not JSON') : error;
  }
  if (typeof stored?.format === 'number' && stored.format > FORMAT) {
    throw unusable(`was written by a newer Sluice: it has format ${stored.format}, and this release reads ${FORMAT}`);
  }
  if (stored?.format !== FORMAT || !stored.queues || stored.sha256 !== checksum(JSON.stringify(stored.queues))) {
    throw unusable('is damaged or was edited: its checksum does not match');
  }
  return stored.queues;
}

export function encodeDefinitions(definitions: Definitions): string {
  const queues = JSON.stringify(definitions);
  if (Buffer.byteLength(queues) > MAX_FILE_BYTES) {
    throw new GatewayError('limit-exceeded', `queue and classifier definitions are limited to ${MAX_FILE_BYTES} bytes`);
  }
  return `{"format":${FORMAT},"sha256":"${checksum(queues)}","queues":${queues}}\n`;
}

/** After a crash the file holds the old text or the new, and the new once this has resolved. */
export async function replaceFile(file: string, text: string): Promise<void> {
  const draft = `${file}.new`;
  await writeAndSync(draft, text);
  await rename(draft, file);
  await writeAndSync(dirname(file));
}

async function writeAndSync(path: string, text?: string): Promise<void> {
  const handle = await open(path, text === undefined ? 'r' : 'w', 0o600);
  try {
    if (text !== undefined) await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

function checksum(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
