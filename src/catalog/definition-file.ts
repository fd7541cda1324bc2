import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { type Definitions, NO_DEFINITIONS } from '../admission/definitions.js';
import { GatewayError } from '../errors.js';

/**
 * Format 1 held only the queues, format 2 no counters, and format 3 no engine properties. A release that would pass
 * over a journal or a memory limit must not start.
 */
const FORMAT = 4;
const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** Rejects a file that it cannot trust: starting without the limits would let everything through. */
export async function readDefinitions(file: string): Promise<Definitions> {
  const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  const remedy = 'Restore it from a backup, or remove it to start without queues, classifiers and counter strategies.';
  return text === undefined ? NO_DEFINITIONS : decodeDefinitions(text, (why) => new Error(`${file} ${why}. ${remedy}`));
}

export function decodeDefinitions(text: string, unusable: (why: string) => Error): Definitions {
  let stored: { format?: unknown; sha256?: unknown; queues?: Definitions['queues']; definitions?: Definitions } | null;
  try {
    stored = JSON.parse(text);
  } catch {
    throw unusable('is damaged: it is not JSON');
  }
  if (typeof stored?.format === 'number' && stored.format > FORMAT) {
    throw unusable(`was written by a newer Sluice: it has format ${stored.format}, and this release reads ${FORMAT}`);
  }
  const body =
    stored?.format === 1 ? stored.queues : [2, 3, FORMAT].includes(stored?.format as number) && stored?.definitions;
  if (!body || stored?.sha256 !== checksum(JSON.stringify(body))) {
    throw unusable('is damaged or was edited: its checksum does not match');
  }
  return 'queues' in body ? body : { ...NO_DEFINITIONS, queues: body };
}

export function encodeDefinitions(definitions: Definitions): string {
  const body = JSON.stringify(definitions);
  if (Buffer.byteLength(body) > MAX_FILE_BYTES) {
    throw new GatewayError('limit-exceeded', `definitions are limited to ${MAX_FILE_BYTES} bytes`);
  }
  return `{"format":${FORMAT},"sha256":"${checksum(body)}","definitions":${body}}\n`;
}

function checksum(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
