import type { Shortcut } from '../../catalog/shortcuts.js';
import { HEADER_BYTES } from './codes.js';
import type { MessageWriter } from './writer.js';

/**
 * The type of a message that only the adapter sends, and that no client sees. It travels among the replies, so it
 * reaches the statement that it belongs to even in a pipeline.
 */
export const SHORTCUT = 0x23;

export function writeShortcut(out: MessageWriter, shortcut: Shortcut): void {
  out.begin(SHORTCUT).text(JSON.stringify(shortcut)).end();
}

export function decodeShortcut(chunk: Buffer, from: number, to: number): Shortcut {
  return JSON.parse(chunk.toString('utf8', from + HEADER_BYTES, to));
}
