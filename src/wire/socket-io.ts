import { writeSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';

// Node's streams are a large part of a relay's work, so a plain socket is read and written beneath them.
// Neither way is public API. Where a socket lacks what they need, as with TLS, the stream does the work.

interface Handle {
  readonly fd?: number;
  useUserBuffer?(buffer: Buffer): void;
}

/** Every socket is read into this, and each chunk is copied out before the next read. */
const arrivals: Buffer = Buffer.allocUnsafeSlow(128 * 1024);

function handleOf(stream: Duplex): Handle | undefined {
  return stream instanceof TLSSocket ? undefined : ((stream as { _handle?: Handle | null })._handle ?? undefined);
}

export function send(stream: Duplex, bytes: Buffer): void {
  if (!stream.writable) return;
  const fd = stream.writableLength === 0 ? (handleOf(stream)?.fd ?? -1) : -1;
  let written = 0;
  try {
    if (fd >= 0) written = writeSync(fd, bytes, 0, bytes.length);
  } catch {
    // The stream waits for room, or meets the same error and reports it.
  }
  if (written < bytes.length) stream.write(bytes.subarray(written));
}

/** Does for a socket that exists what `net.connect`'s `onread` does for a new one. A chunk is the listener's to keep. */
export function receive(stream: Duplex, onChunk: (chunk: Buffer) => void): void {
  stream.on('data', onChunk);
  const handle = handleOf(stream);
  const symbols = Object.getOwnPropertySymbols(stream);
  const [buffer, callback] = ['kBuffer', 'kBufferCb'].map((name) => symbols.find((each) => each.description === name));
  if (handle?.useUserBuffer && buffer && callback) {
    while (stream.read() !== null);
    Object.assign(stream, { [buffer]: arrivals, [callback]: (size: number): void => onChunk(copyOut(size)) });
    handle.useUserBuffer(arrivals);
  }
  stream.resume();
}

function copyOut(size: number): Buffer {
  const chunk = Buffer.allocUnsafe(size);
  // Below this, a loop beats the call into native code.
  if (size > 128) arrivals.copy(chunk, 0, 0, size);
  else for (let at = 0; at < size; at++) chunk[at] = arrivals[at] as number;
  return chunk;
}
