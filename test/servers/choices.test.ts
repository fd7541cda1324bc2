import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { Balancer } from '../../src/servers/balancer.js';
import { covers, readMariaDbPosition, readMysqlPosition, upTo } from '../../src/servers/position.js';
import { allowsWrites } from '../../src/servers/probe.js';
import { Progress } from '../../src/servers/progress.js';
import { RIVALRY_MS, Succession } from '../../src/servers/succession.js';

const on = (timeline, cluster = 'c') => ({ lineage: { cluster, timeline } });
const leader = (more = {}) => ({ isWritable: true, hasSource: false, ...more });
const replica = (more = {}) => ({ isWritable: false, hasSource: true, ...more });
const seen = (...sightings) => new Map(sightings.map((sighting, index) => ['abc'[index], sighting]));
const fresh = () => new Succession({ primary: 'a', term: 0, barred: [] });

function primaryAfter(...rounds) {
  const succession = fresh();
  for (const [index, round] of rounds.entries()) succession.review(seen(...round), index * RIVALRY_MS);
  return succession.reign.primary;
}

test.each([
  ['the only other leader', 'b', [[undefined, leader(), replica()]]],
  ['neither of two', 'a', [[undefined, leader(), leader()]]],
  ['no replica that was left writable', 'a', [[undefined, replica({ isWritable: true })]]],
  [
    'none that led beside the primary for a minute',
    'a',
    [
      [leader(), leader()],
      [leader(), leader()],
      [undefined, leader()],
    ],
  ],
  [
    'one that was promoted just before',
    'b',
    [
      [leader(), leader()],
      [undefined, leader()],
    ],
  ],
  [
    'no old primary',
    'b',
    [
      [undefined, leader()],
      [leader(), undefined],
    ],
  ],
  [
    'an old primary that has been a replica since',
    'a',
    [
      [undefined, leader()],
      [replica(), leader()],
      [leader(), undefined],
    ],
  ],
  [
    'none of another cluster',
    'a',
    [
      [leader(on(1)), undefined],
      [undefined, leader(on(2, 'other'))],
    ],
  ],
  [
    'none on an earlier timeline',
    'a',
    [
      [leader(on(3)), undefined],
      [undefined, leader(on(2))],
    ],
  ],
])('the successor is %s', (_, expected, rounds) => {
  expect(primaryAfter(...rounds)).toBe(expected);
});

test('a gateway that starts late takes the latest timeline', () => {
  const succession = fresh();
  succession.catchUp(seen(leader(on(1)), leader(on(3)), leader(on(2))));
  expect(succession.reign).toMatchObject({ primary: 'b', term: 1, barred: ['a'] });
});

test('whatever the servers do, a writable primary is kept, and a left one returns only by way of being a replica', () => {
  const state = fc.constantFrom(
    undefined,
    leader(),
    replica(),
    leader({ isWritable: false }),
    replica({ isWritable: true }),
  );
  const rounds = fc.array(fc.tuple(state, state, state), { maxLength: 30 });
  fc.assert(
    fc.property(rounds, (all) => {
      const succession = fresh();
      const left = new Set();
      for (const [index, round] of all.entries()) {
        const [before, sightings] = [succession.reign.primary, seen(...round)];
        succession.review(sightings, (index * RIVALRY_MS) / 3);
        const { primary } = succession.reign;
        if (sightings.get(before)?.isWritable) expect(primary).toBe(before);
        if (primary !== before) {
          expect([sightings.get(primary), left.has(primary)]).toEqual([leader(), false]);
          left.add(before);
        }
        for (const [address, sighting] of sightings) if (sighting?.hasSource) left.delete(address);
      }
    }),
    { seed: 9, numRuns: 500 },
  );
});

test('positions compare as sets, and only within one history', () => {
  const mysql = (have, wanted) => covers(readMysqlPosition(have), readMysqlPosition(wanted));
  expect([
    mysql('u:1-9,\nv:1', 'u:1-5:7'),
    mysql('u:1-5:7-9', 'u:1-7'),
    mysql('u:1-9', 'u:t:1'),
    mysql('', ''),
  ]).toEqual([true, false, false, true]);
  const maria = (have, wanted) => covers(readMariaDbPosition(have), readMariaDbPosition(wanted));
  expect([maria('0-1-10,1-2-3', '0-1-9'), maria('0-1-10', '0-1-11'), maria('0-2-99', '0-1-9')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('read_only is understood as a number and as a word', () => {
  expect(['0', '1', 'OFF', 'ON', 'NO_LOCK', 'NO_LOCK_NO_ADMIN'].filter(allowsWrites)).toEqual(['0', 'OFF']);
});

test('a replica is as fresh as the last position of the primary that it has reached', () => {
  const progress = new Progress();
  for (const [at, last] of [
    [1, 10n],
    [2, 20n],
    [3, 20n],
    [4, 30n],
  ] as const)
    progress.add(at, upTo('h', last));
  expect([5n, 10n, 29n, 31n].map((last) => progress.reachedBy(upTo('h', last)))).toEqual([-Infinity, 1, 3, 4]);
});

test('a read takes the least busy of min-candidates replicas, or the one of its table unless that is much busier', () => {
  const servers = [9, 3, 0].map((runningReads, index) => ({ address: `s${index}`, runningReads }));
  const balancer = new Balancer(() => 0);
  expect([1, 2, 10].map((sampled) => balancer.choose(servers, sampled).address)).toEqual(['s0', 's1', 's2']);
  balancer.merge([
    ['near', 's1', 2],
    ['near', 's0', 1],
    ['busy', 's0', 1],
    ['gone', 's7', 1],
  ]);
  expect(['near', 'busy', 'gone'].map((table) => balancer.choose(servers, 10, table).address)).toEqual([
    's1',
    's2',
    's2',
  ]);
  expect(balancer.assignedSince(3).map(([table]) => table)).toEqual(['gone']);
});

const load = (set) =>
  loadConfig({
    overrides: Object.entries({ url: 'postgres://u:p@one:5433/db', ...set }).map(([key, text]) => [
      `warehouse.init_warehouse.${key}`,
      text,
    ]),
  });

test("further servers take the URL's account and port, and each counts once", () => {
  const { members } = load({ servers: 'Two, ONE:5433, [::1]:7, two:5433,' }).config.warehouses.get(
    'init_warehouse',
  ).servers;
  expect(members.map(({ host, port, password }) => [host, port, password])).toEqual([
    ['one', 5433, 'p'],
    ['two', 5433, 'p'],
    ['::1', 7, 'p'],
  ]);
});

test.each([
  [{ servers: 'postgres://u:hidden@two/db' }, /^(?!.*hidden).*must be host or host:port/s],
  [{ servers: 'two:0' }, /must be host or host:port/],
  [{ servers: 'two', reads: 'replicas', 'max-replica-lag': '2s' }, /at least three times/],
  [{ url: 'trino://u@one/c', servers: 'two' }, /only PostgreSQL and MySQL/],
])('%j is refused', (set, message) => {
  expect(() => load(set)).toThrow(message);
});

test('reads on replicas that there are none of get a warning', () => {
  expect(load({ reads: 'replicas' }).warnings).toEqual([expect.stringContaining('names no second server')]);
});
