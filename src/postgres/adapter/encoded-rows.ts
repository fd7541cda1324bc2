import type { Column, FormatValue, Result } from '../../engines/engine.js';
import type { Channel } from './channel.js';
import { type TextEncoder, textEncoder } from './text-output.js';
import type { Zone } from './time-zone.js';

/** Passes on at most `limit` rows that the engine has written itself, and returns how many. */
export async function sendEncodedRows(
  result: Result,
  columns: readonly Column[],
  limit: number,
  channel: Channel,
  zone: Zone,
): Promise<number> {
  const encoders = columns.map(({ type }) => textEncoder(type));
  const format: FormatValue = (column, value) => (encoders[column] as TextEncoder)(value as never, zone);
  let sent = 0;
  while (sent < limit) {
    const rows = await result.nextEncoded?.(limit - sent, format);
    if (!rows) break;
    sent += rows.count;
    channel.send(rows.bytes);
    await channel.relieve();
  }
  return sent;
}
