import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Config } from '../../src/config/config.js';
import type { EngineValues } from '../../src/config/engine-values.js';
import { SpillAccount } from '../../src/spill/account.js';
import { SpillFile } from '../../src/spill/file.js';
import { Segments } from '../../src/spill/segments.js';
import { SpillSpace } from '../../src/spill/space.js';
import { Spool } from '../../src/spill/spool.js';
import { MemoryGrant } from '../../src/wire/memory-grant.js';
import { limitsOf } from '../../src/wire/output-limits.js';
import { scratch } from '../support/scratch.js';
import { spillFiles } from '../support/spill.js';
import { eventually } from '../support/wait.js';

const root = scratch().dir;
const MB = 2 ** 20;
const ROW = Buffer.from('a private row '.repeat(1000));
let spaces = 0;

function spaceWith(values: EngineValues = {}) {
  const dir = join(root, String(++spaces));
  mkdirSync(dir);
  const paths = [join(dir, 'one'), join(dir, 'two')];
  const engine = {
    'experimental.spiller-spill-path': paths,
    'experimental.spiller-max-used-space-threshold': 1,
    ...values,
  };
  const space = SpillSpace.of(() => ({ engine }) as Config);
  return { dir, paths, space, engine, newFile: () => new SpillFile(space, new SpillAccount(engine)) };
}

test('a spool gives back what it was given, under any options, and leaves nothing', async () => {
  const source = Buffer.concat([randomBytes(MB), Buffer.alloc(MB, 'text')]);
  const options = fc.record({
    'experimental.spill-compression-enabled': fc.boolean(),
    'experimental.spill-encryption-enabled': fc.boolean(),
    'experimental.spiller-threads': fc.constantFrom(1, 4),
    'experimental.query-max-spill-per-node': fc.constantFrom(MB / 2, 100 * MB),
  });
  const limits = fc.record({ memoryBytes: fc.nat(MB / 2), readAheadBytes: fc.nat(MB) });
  const step = fc.tuple(fc.constantFrom('push', 'push', 'push', 'take', 'settle', 'truncate'), fc.nat(MB), fc.nat(MB));
  let written = 0;
  const property = fc.asyncProperty(
    options,
    limits,
    fc.array(step, { minLength: 8 }),
    async (values, bounds, steps) => {
      const { dir, space, engine } = spaceWith(values);
      const events = new EventEmitter();
      const account = new SpillAccount(engine);
      const spool = new Spool(bounds, () => events.emit('progress'));
      spool.limit(bounds, new Segments(space, () => account));
      let owed = Buffer.alloc(0);
      async function take(bytes: number): Promise<void> {
        for (const end = Math.min(spool.length, spool.taken + bytes); spool.taken < end; ) {
          const block = spool.take();
          if (!block) await once(events, 'progress');
          else expect(block.equals(owed.subarray(0, block.length))).toBe(true);
          owed = owed.subarray(block?.length);
        }
      }
      for (const [action, at, size] of steps) {
        if (action === 'push') {
          spool.push(source, at, at + size);
          owed = Buffer.concat([owed, source.subarray(at, at + size)]);
        } else if (action === 'truncate') {
          owed = owed.subarray(0, at + size);
          spool.truncate(spool.taken + owed.length);
        } else if (action === 'take') {
          await take(size);
        } else {
          while (spool.isFull && !spool.failure) await once(events, 'progress');
        }
      }
      await take(Number.POSITIVE_INFINITY);
      expect([owed.length, spool.memoryBytes, spool.damage]).toEqual([0, 0, undefined]);
      await eventually(() => [spool.isFull, space.files, space.bytes, spillFiles(dir)], [false, 0, 0, []]);
      written += account.writtenBytes;
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 30 });
  expect(written).toBeGreaterThan(10 * MB);
});

test.each([
  [{}, true, false],
  [{ 'experimental.spill-encryption-enabled': true }, false, false],
  [{ 'experimental.spill-compression-enabled': true }, false, true],
  [{ 'experimental.spill-compression-enabled': true, 'experimental.spill-encryption-enabled': true }, false, true],
])('with %j, a file is readable: %s, and small: %s', async (values, isReadable, isSmall) => {
  const { dir, newFile } = spaceWith(values);
  const file = newFile();
  const frames = await Promise.all([file.append(ROW), file.append(ROW)]);
  const [path] = spillFiles(dir) as [string];
  expect([statSync(dirname(path)).mode & 0o777, statSync(path).mode & 0o777]).toEqual([0o700, 0o600]);
  expect(readFileSync(path).includes('private row a private')).toBe(isReadable);
  expect(statSync(path).size < ROW.length).toBe(isSmall);
  for (const frame of frames.reverse()) expect((await file.read(frame)).equals(ROW)).toBe(true);
  await file.remove();
});

test('each file has its own key, and one that was changed is not believed', async () => {
  const { dir, newFile } = spaceWith({ 'experimental.spill-encryption-enabled': true });
  const [file, other] = [newFile(), newFile()];
  const frame = await file.append(ROW);
  const [path] = spillFiles(dir) as [string];
  await other.append(ROW);
  writeFileSync(path, readFileSync(spillFiles(dir).find((each) => each !== path) as string));
  await expect(file.read(frame)).rejects.toThrow('experimental.spiller-spill-path: it is damaged');
  await Promise.all([file.remove(), other.remove()]);
});

test('files take turns among the paths, and skip one that cannot be used', async () => {
  const { paths, newFile } = spaceWith();
  const files = [newFile(), newFile(), newFile(), newFile()];
  for (const file of files) await file.append(ROW);
  expect(paths.map((path) => spillFiles(path).length)).toEqual([2, 2]);
  const blocked = spaceWith();
  writeFileSync(blocked.paths[0] as string, 'no folder');
  files.push(blocked.newFile());
  await files.at(-1)?.append(ROW);
  expect(spillFiles(blocked.paths[1] as string)).toHaveLength(1);
  await Promise.all(files.map((file) => file.remove()));
});

test('a disk over the threshold takes no file', async () => {
  const file = spaceWith({ 'experimental.spiller-max-used-space-threshold': 1e-9 }).newFile();
  await expect(file.append(ROW)).rejects.toThrow('fuller than experimental.spiller-max-used-space-threshold');
});

test("the node's budget counts all queries and engines, and is given back", async () => {
  const { space, newFile } = spaceWith({ 'experimental.max-spill-per-node': 2.5 * ROW.length });
  const [first, second, third] = [newFile(), newFile(), newFile()];
  space.engines.add(() => ROW.length);
  await first.append(ROW);
  await expect(second.append(ROW)).rejects.toThrow('more than experimental.max-spill-per-node');
  await first.remove();
  await third.append(ROW);
  await Promise.all([second.remove(), third.remove()]);
});

test('no more than spiller-threads writes run at once', async () => {
  const { space } = spaceWith({ 'experimental.spiller-threads': 2 });
  let running = 0;
  const write = async (): Promise<number> => {
    running++;
    await new Promise(setImmediate);
    return running--;
  };
  expect(Math.max(...(await Promise.all(Array.from({ length: 9 }, () => space.inTurn(write)))))).toBe(2);
});

test('slow clients get the larger buffers until they have 1 GB together', () => {
  const wanted = limitsOf({ 'sink.max-buffer-size': 200 * MB, 'exchange.max-buffer-size': 200 * MB });
  const grants = [1, 2, 3].map(() => new MemoryGrant(wanted));
  expect(grants.map(({ limits }) => limits)).toEqual([wanted, wanted, limitsOf({})]);
  grants[0]?.release();
  expect(new MemoryGrant(wanted).limits).toBe(wanted);
});
