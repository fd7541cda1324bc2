import { type FileHandle, open } from 'node:fs/promises';
import { basename } from 'node:path';

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/** A place between two lines of the log. The files' names sort by age. */
export interface Position {
  readonly file: string;
  readonly offset: number;
}

export interface Line {
  readonly text: string;
  readonly start: Position;
}

/** The lines between `from` and `to` that hold `needle`, the last first. Other clients get a turn after each chunk. */
export async function* linesBackwards(
  paths: readonly string[],
  from: Position | undefined,
  to: Position,
  needle: string,
): AsyncIterable<Line> {
  for (const path of paths.toReversed()) {
    const file = basename(path);
    if (file > to.file || (from && file < from.file)) continue;
    const handle = await open(path).catch((error: NodeJS.ErrnoException) => {
      // It was pruned since it was listed.
      if (error.code !== 'ENOENT') throw error;
    });
    if (!handle) continue;
    try {
      const end = Math.min((await handle.stat()).size, file === to.file ? to.offset : Number.POSITIVE_INFINITY);
      yield* linesOf(handle, file, file === from?.file ? from.offset : 0, end, needle);
    } finally {
      await handle.close();
    }
  }
}

async function* linesOf(
  handle: FileHandle,
  file: string,
  floor: number,
  ceiling: number,
  needle: string,
): AsyncIterable<Line> {
  const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(CHUNK_BYTES, ceiling - floor)));
  for (let end = ceiling; end > floor; ) {
    const start = Math.max(floor, end - CHUNK_BYTES);
    const chunk = buffer.subarray(0, (await handle.read(buffer, 0, end - start, start)).bytesRead);
    // The first line may have begun before the chunk, so it is left to the next. One longer than a chunk is lost.
    const whole = start === floor ? 0 : (chunk.indexOf(NEWLINE) + 1) % chunk.length || 0;
    for (let hit = chunk.lastIndexOf(needle); hit >= whole; ) {
      const lineStart = chunk.lastIndexOf(NEWLINE, hit) + 1;
      const lineEnd = chunk.indexOf(NEWLINE, hit);
      if (lineEnd > 0)
        yield { text: chunk.toString('utf8', lineStart, lineEnd), start: { file, offset: start + lineStart } };
      hit = lineStart > 0 ? chunk.lastIndexOf(needle, lineStart - 1) : -1;
    }
    end = start + whole;
  }
}
