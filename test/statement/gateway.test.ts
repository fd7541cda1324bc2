import { expect } from 'vitest';
import { useStack } from '../support/stack.js';

const { sameAsDirect, throughGateway } = useStack();

sameAsDirect('a lifted string follows the new type of its column', async ({ a }) => {
  const read = "SELECT n FROM visits WHERE at = '2020-01-02 09:00+09'";
  await a.ok('CREATE TABLE visits (at timestamp PRIMARY KEY, n int)');
  await a.ok("INSERT INTO visits VALUES ('2020-01-02 09:00', 1), ('2020-01-02 00:00', 2)");
  for (let round = 0; round < 4; round++) expect(await a.value(read)).toBe('1');
  await a.ok('ALTER TABLE visits ALTER at TYPE timestamptz');
  for (let round = 0; round < 4; round++) expect(await a.value(read)).toBe('2');
});

sameAsDirect('a parameter of an unnamed statement follows the new type of its column', async ({ a }) => {
  const read = () => a.extended('SELECT n FROM visits WHERE at = $1', ['2020-01-02 09:00+09']);
  await a.ok('CREATE TABLE visits (at timestamp PRIMARY KEY, n int)');
  await a.ok("INSERT INTO visits VALUES ('2020-01-02 09:00', 1), ('2020-01-02 00:00', 2)");
  for (let round = 0; round < 4; round++) expect((await read()).rows).toEqual([['1']]);
  await a.ok('ALTER TABLE visits ALTER at TYPE timestamptz');
  for (let round = 0; round < 4; round++) expect((await read()).rows).toEqual([['2']]);
});

sameAsDirect('a setting made by a function with an unquoted body stays with its client', async ({ a, b }) => {
  await a.ok("CREATE FUNCTION enter() RETURNS text STABLE RETURN set_config('app.tenant', 'a', false)");
  await a.ok('SELECT enter()');
  const tenant = "SELECT coalesce(current_setting('app.tenant', true), '')";
  expect([await b.value(tenant), await a.value(tenant)]).toEqual(['', 'a']);
});

throughGateway('an overwrite that would cascade to its own rows is refused, and loses nothing', async ({ a }) => {
  await a.ok('CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE)');
  await a.ok('INSERT INTO tree VALUES (1, NULL), (2, 1)');
  expect(await a.error('INSERT OVERWRITE tree TABLE tree')).toBe('0A000');
  expect(await a.value('SELECT count(*) FROM tree')).toBe('2');
});
