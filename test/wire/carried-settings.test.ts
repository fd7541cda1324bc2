import { expect } from 'vitest';
import { useStack } from '../support/stack.js';
import { ALICE } from '../support/stage.js';

const { sameAsDirect } = useStack();

sameAsDirect("a start-up DateStyle of ISO does not take on another client's field order", async ({ a, connect }) => {
  const jdbc = await connect({ DateStyle: 'ISO' });
  await a.ok("SET DateStyle = 'ISO, DMY'");
  expect(await jdbc.value("SELECT '01/02/2024'::date")).toBe('2024-01-02');
});

sameAsDirect('SET ROLE NONE holds for its client only, where the account has a default role', async (stage) => {
  const { direct, database, connect } = stage;
  await direct.ok(`GRANT clerk TO bob`, `ALTER ROLE bob IN DATABASE ${database} SET role = clerk`);
  const bob = { user: 'bob', password: 'bob-secret' };
  const [one, other] = [await connect(bob), await connect(bob)];
  await one.ok('SET ROLE NONE');
  expect(await other.value('SELECT current_user')).toBe('clerk');
  expect(await one.value('SELECT current_user')).toBe('bob');
});

sameAsDirect("temp_buffers can be set after another client's temporary table", async ({ a, b }) => {
  await a.ok("SET temp_buffers = '16MB'");
  await b.ok('CREATE TEMP TABLE scratch AS SELECT 1', 'DROP TABLE scratch');
  expect(await a.value('SHOW temp_buffers')).toBe('16MB');
});

sameAsDirect('a DEALLOCATE ALL inside a block harms no other client', async ({ a, connect }) => {
  const other = await connect({ ...ALICE, application_name: 'other' });
  await other.ok('SELECT 1');
  await a.ok("DO $$ BEGIN EXECUTE 'DEALLOCATE ALL'; END $$");
  await a.end();
  expect(await other.value('SELECT 2')).toBe('2');
});

sameAsDirect('a prepared FETCH takes the columns of the cursor that is open', async ({ a, switchServer }) => {
  await a.ok('BEGIN', 'DECLARE c CURSOR FOR SELECT 1 AS n');
  await a.prepare('fetch', 'FETCH ALL FROM c');
  await a.run('fetch');
  await a.ok('COMMIT');
  await switchServer();
  await a.ok('BEGIN', "DECLARE c CURSOR FOR SELECT 'x' AS name");
  const reply = await a.run('fetch');
  expect(reply.errorText ?? reply.column).toEqual(['x']);
});
