import type { Argument, Column, Copy } from '../../engines/engine.js';
import { GatewayError, SqlError } from '../../errors.js';
import { Backend, Frontend, HEADER_BYTES } from '../protocol/codes.js';
import { MessageReader } from '../protocol/reader.js';
import type { MessageWriter } from '../protocol/writer.js';
import type { Channel } from './channel.js';
import { copyFormat, lineWriter } from './copy-format.js';
import { CopyReader, type Fields } from './copy-reader.js';
import type { RowWriter } from './replies.js';
import { argumentFromText } from './text-input.js';
import { textEncoder } from './text-output.js';
import type { Zone } from './time-zone.js';

const BATCH_BYTES = 256 * 1024;

function announce(out: MessageWriter, type: number, columns: readonly Column[]): void {
  out.begin(type).byte(0).int16(columns.length);
  for (const _ of columns) out.int16(0);
  out.end();
}

/** Starts COPY TO STDOUT, and gives the writer of its rows. */
export function beginCopyOut(out: MessageWriter, { columns, options }: Copy, zone: Zone): RowWriter {
  const format = copyFormat(options);
  const line = lineWriter(format);
  const send = (fields: Fields): void => void out.begin(Backend.CopyData).text(line(fields)).end();
  const encoders = columns.map(({ type }) => textEncoder(type));
  announce(out, Backend.CopyOutResponse, columns);
  if (format.header) send(columns.map(({ name }) => name));
  return (_, row) => send(encoders.map((encode, at) => (row[at] === null ? null : encode(row[at] as never, zone))));
}

/** Starts COPY FROM STDIN at the first read, and gives its rows in batches. */
export async function* copyIn(channel: Channel, { columns, options }: Copy): AsyncGenerator<Argument[][]> {
  const reader = new CopyReader(copyFormat(options));
  announce(channel.out, Backend.CopyInResponse, columns);
  channel.flush();
  let batch: Argument[][] = [];
  let [count, bytes] = [0, 0];
  const add = (rows: readonly Fields[]): void => {
    for (const fields of rows) batch.push(argumentsOfRow(fields, columns, ++count));
  };
  for (let data = await nextData(channel); data !== undefined; data = await nextData(channel)) {
    for (let at = 0; at < data.length; at += BATCH_BYTES) {
      const piece = data.subarray(at, at + BATCH_BYTES);
      add(reader.push(piece));
      bytes += piece.length;
      if (bytes < BATCH_BYTES || batch.length === 0) continue;
      yield batch;
      [batch, bytes] = [[], 0];
    }
  }
  add(reader.finish());
  if (batch.length > 0) yield batch;
}

/** Undefined after CopyDone. */
async function nextData(channel: Channel): Promise<Buffer | undefined> {
  for (;;) {
    const message = await channel.next();
    if (message === undefined) throw new SqlError('08006', 'the client went away during COPY');
    switch (message[0]) {
      case Frontend.CopyData:
        return message.subarray(HEADER_BYTES);
      case Frontend.CopyDone:
        return undefined;
      case Frontend.CopyFail:
        throw new SqlError('57014', `COPY from stdin failed: ${new MessageReader(message).cstring()}`);
      case Frontend.Flush:
      case Frontend.Sync:
        continue;
      default:
        throw new GatewayError('protocol-violation', `unexpected message type ${message[0]} during COPY from stdin`);
    }
  }
}

function argumentsOfRow(fields: Fields, columns: readonly Column[], number: number): Argument[] {
  try {
    if (fields.length > columns.length) throw new SqlError('22P04', 'extra data after last expected column');
    return columns.map(({ name, type }, index) => {
      const field = fields[index];
      if (field === undefined) throw new SqlError('22P04', `missing data for column "${name}"`);
      return field === null ? null : argumentFromText(field, type);
    });
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    throw new SqlError(error.sqlState, error.message, { detail: `In row ${number} of the COPY data.` });
  }
}
