import type { Stats } from 'node:fs';

/** Size, inode, and the times of the last write and of the last change, which no program can set back. */
const WIDTH = 4;
/** A second change within one tick of the file system's clock leaves a stamp as it was. */
const TICK_MS = 25;
const COARSE_TICK_MS = 2100;

/** The stamps of a list of paths. That of a missing one is NaN. */
export type Stamps = Float64Array<ArrayBuffer>;

export function packStamps(all: readonly (Stats | undefined)[]): Stamps {
  const stamps = new Float64Array(WIDTH * all.length);
  all.forEach((stats, index) => {
    const at = WIDTH * index;
    stamps[at] = stats?.size ?? Number.NaN;
    stamps[at + 1] = stats?.ino ?? Number.NaN;
    stamps[at + 2] = stats?.mtimeMs ?? Number.NaN;
    stamps[at + 3] = stats?.ctimeMs ?? Number.NaN;
  });
  return stamps;
}

export const stampAt = (stamps: Stamps, index: number): string =>
  stamps.subarray(WIDTH * index, WIDTH * (index + 1)).join();

export const areSame = (one: Stamps, other: Stamps): boolean =>
  Buffer.from(one.buffer).equals(Buffer.from(other.buffer));

/** What is read this long after the stamps were taken cannot change without changing them. */
export function settlingMs(stamps: Stamps): number {
  const changes = stamps.filter((time, at) => at % WIDTH === 3 && !Number.isNaN(time));
  return changes.some((time) => time % 1000 === 0) ? COARSE_TICK_MS : TICK_MS;
}
