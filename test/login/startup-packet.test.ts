import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SqlError } from '../../src/errors.js';
import { parseOptions } from '../../src/postgres/login/startup-options.js';
import { decodeStartup } from '../../src/postgres/login/startup-packet.js';
import { int32, message, startup } from '../support/messages.js';
import { configOf } from './door.js';
import { useServer } from './support.js';

const RUNS = { seed: 2, numRuns: 1000 };
const server = useServer();
const config = configOf({ 'warehouse.reports.url': 'duckdb:reports.duckdb' });
const decode = (parameters: Record<string, string>) =>
  decodeStartup(startup({ user: 'u', ...parameters }), config, () => 'init_warehouse');
const bytes = (text: string) => Buffer.from(text).toString('latin1');

test.each([
  ['', 'u', 'init_warehouse'],
  ['@reports', 'u', 'reports'],
  ['a@b@reports', 'a@b', 'reports'],
  ['shop@elsewhere', 'shop@elsewhere', 'init_warehouse'],
  [`${'é'.repeat(40)}@reports`, 'é'.repeat(31), 'reports'],
])('the database %j is %j on %s', (given, database, name) => {
  expect(decode({ database: given })).toMatchObject({ database, warehouse: { name } });
});

test('a parameter beats the same name in options, in any letter case', () => {
  const { settings } = decode({ DateStyle: 'ISO', options: '-c datestyle=German --Work-Mem=5MB', replication: 'off' });
  expect(Object.fromEntries(settings)).toEqual({ datestyle: 'ISO', work_mem: '5MB' });
});

test.each(['true', 'database', '1'])('replication=%s is refused', (replication) => {
  expect(() => decode({ replication })).toThrow('does not relay replication connections');
});

test('names and values arrive unchanged', () => {
  const text = fc.string({ unit: fc.constantFrom(...'aZ \t\\=-"\'é山🙂'), minLength: 1, maxLength: 15 });
  const settings = fc.dictionary(fc.stringMatching(/^app\.[a-z_]{1,8}$/), text);
  fc.assert(
    fc.property(text, text, settings, fc.constantFrom('-c ', '-c', '--'), (user, database, values, flag) => {
      const pairs = Object.entries(values);
      const expected = { user, database, settings: new Map(pairs.map(([name, value]) => [name, bytes(value)])) };
      const options = pairs.map(([name, value]) => `${flag}${name}=${value.replace(/[\s\\]/g, '\\$&')}`).join('  ');
      expect(decode({ user, database, ...values })).toMatchObject(expected);
      expect(decode({ user, database, options })).toMatchObject(expected);
    }),
    RUNS,
  );
});

test('any packet gives a user or an error meant for the client', () => {
  const piece = fc.oneof(
    fc.constantFrom(
      'user\0u\0',
      'database\0',
      'options\0',
      'options\0-c\0',
      'replication\0',
      '_pq_.x\0',
      '\0',
      '-c',
      '@reports',
    ),
    fc.string({ unit: 'binary-ascii', maxLength: 3 }),
    fc.constant('\xff'),
  );
  const version = fc.constantFrom(0x30000, 0x30000, 0x30002, 0x40000, -1);
  const outcomes = new Set<string>();
  fc.assert(
    fc.property(
      version,
      fc.array(piece, { maxLength: 5 }),
      fc.constantFrom('', '\0', '\0\0'),
      (version, pieces, end) => {
        const packet = message('', int32(version), Buffer.from(pieces.join('') + end, 'latin1'));
        try {
          outcomes.add(decodeStartup(packet, config, () => 'init_warehouse').user ? 'user' : 'nobody');
        } catch (error) {
          expect(error).toBeInstanceOf(SqlError);
          outcomes.add((error as SqlError).sqlState);
        }
      },
    ),
    { ...RUNS, numRuns: 5000 },
  );
  expect([...outcomes].sort()).toEqual(['08P01', '0A000', '28000', '42601', 'user']);
});

test('options mean what they mean to the server', async () => {
  const word = fc.tuple(
    fc.constantFrom('-c ', '-c', '--', '--', '-c  ', ''),
    fc.constantFrom('app.a_b=', 'app.a-b=', 'APP.A_B=', 'app.a_b=', 'app.a_b'),
    fc.string({ unit: fc.constantFrom('x', 'Y', '=', '\\ ', '\\\\', '\\', '"', "'"), maxLength: 4 }),
    fc.constantFrom(' ', '\t', '', ' -- '),
  );
  const texts = fc.array(word, { minLength: 1, maxLength: 2 }).map((words) => words.flat().join(''));
  const ours = (options: string) => {
    try {
      return [...parseOptions(options)];
    } catch (error) {
      return (error as SqlError).sqlState;
    }
  };
  let accepted = 0;
  for (const options of fc.sample(texts, { seed: 2, numRuns: 80 })) {
    const settings = ours(options);
    // Whether a name is valid is left to the server.
    if (Array.isArray(settings) && settings.some(([name]) => name !== 'app.a_b')) continue;
    const direct = await server()
      .query("SELECT current_setting('app.a_b') AS value", [], { options })
      .then(
        ([row]) => [['app.a_b', row?.value]],
        () => '42601',
      );
    expect(settings, options).toEqual(direct);
    if (Array.isArray(direct)) accepted++;
  }
  expect(accepted).toBeGreaterThan(20);
});
