import { Backend } from '../protocol/codes.js';
import { MessageReader } from '../protocol/reader.js';
import type { Watcher } from './lease.js';

/** What a prepared statement promised its client. It must hold wherever the statement is prepared again. */
export class Description implements Watcher {
  parameterTypes: readonly number[] = [];
  /** The names and types of the result's columns. Which table they come from may change, as on the server. */
  columns = '';

  onMessage(type: number, chunk: Buffer, from: number, to: number): void {
    const reader = new MessageReader(chunk.subarray(from, to));
    if (type === Backend.ParameterDescription) this.parameterTypes = reader.list(() => reader.uint32());
    if (type === Backend.RowDescription) this.columns = reader.list(() => readColumn(reader)).join('\0');
  }
}

function readColumn(reader: MessageReader): string {
  const name = reader.cstring('latin1');
  reader.bytes(6);
  const typeSizeAndModifier = reader.bytes(10).toString('hex');
  reader.uint16();
  return typeSizeAndModifier + name;
}
