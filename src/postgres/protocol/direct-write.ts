import { writeSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';

export function writeNow(stream: Duplex, bytes: Buffer): void {
  if (!stream.writable) return;
  const fd =
    process_direct && !(stream instanceof TLSSocket) && stream.writableLength === 0
      ? ((stream as any)._handle?.fd ?? -1)
      : -1;
  let written = 0;
  if (fd >= 0)
    try {
      written = writeSync(fd, bytes, 0, bytes.length);
    } catch {}
  if (written < bytes.length) stream.write(written === 0 ? bytes : bytes.subarray(written));
}
const process_direct = !!process.env.X_DIRECT;
