import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Leftovers } from '../../src/postgres/session/leftovers.js';
import { emptyStep } from '../../src/postgres/session/step.js';
import { Residue } from '../../src/statement/plan.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/wait.js';
import { configOf, namesOf, newPlanner, read, scopeOf, statementOf } from './support.js';

const SCHEMA = `
  CREATE EXTENSION citext;
  CREATE TABLE items (id int PRIMARY KEY, code text UNIQUE, stock int CHECK (stock >= 0), at timestamptz DEFAULT now());
  CREATE TABLE pairs (a int8, b varchar(9), n int, PRIMARY KEY (a, b) INCLUDE (n));
  CREATE TABLE pages (path citext PRIMARY KEY);
  CREATE TABLE prices (amount numeric PRIMARY KEY, letters char(3) UNIQUE);
  CREATE DOMAIN serial_number AS int8;
  CREATE TABLE parts (id serial_number PRIMARY KEY);
  CREATE TABLE counted (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int);
  CREATE TABLE weak (deferred int UNIQUE DEFERRABLE, partial int, folded text, collated text, plain int);
  CREATE UNIQUE INDEX ON weak (partial) WHERE partial > 0;
  CREATE UNIQUE INDEX ON weak (lower(folded));
  CREATE UNIQUE INDEX ON weak (collated COLLATE "POSIX");
  CREATE INDEX ON weak (plain);
  CREATE TABLE parents (id int PRIMARY KEY);
  CREATE TABLE children (PRIMARY KEY (id)) INHERITS (parents);
  CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
  CREATE TABLE old_events PARTITION OF events DEFAULT;
  CREATE TABLE guarded (id int PRIMARY KEY);
  ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
  CREATE TABLE ruled (id int PRIMARY KEY);
  CREATE RULE r AS ON DELETE TO ruled DO ALSO DELETE FROM items;
  CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
  CREATE TABLE audited (id int PRIMARY KEY);
  CREATE TRIGGER t BEFORE INSERT ON audited FOR EACH ROW EXECUTE FUNCTION audit();
  CREATE TABLE orders (id int PRIMARY KEY, note text);
  CREATE TABLE lines (id int PRIMARY KEY, "order" int REFERENCES orders ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE FUNCTION slow() RETURNS int LANGUAGE sql AS 'SELECT 1';
  CREATE TABLE defaulted (id int PRIMARY KEY, n int DEFAULT slow());
  CREATE TABLE checked (id int PRIMARY KEY CHECK (id > slow()));
  CREATE FUNCTION total(items) RETURNS int LANGUAGE sql STABLE AS 'SELECT 1';
  CREATE FUNCTION reverse(int) RETURNS int LANGUAGE sql STABLE AS 'SELECT 1';
  CREATE FUNCTION sum_up(int, text) RETURNS int LANGUAGE sql STABLE AS 'SELECT 1';
  CREATE OPERATOR # (LEFTARG = int, RIGHTARG = text, FUNCTION = sum_up);
  CREATE FUNCTION enter(text) RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.tenant', $1, false) $$;
  CREATE FUNCTION outer_enter() RETURNS text LANGUAGE sql STABLE AS $$ SELECT enter('a') $$;
  CREATE FUNCTION unquoted_enter() RETURNS text STABLE RETURN set_config('app.user', 'a', false);
  CREATE FUNCTION unquoted_outer() RETURNS text STABLE BEGIN ATOMIC SELECT enter('a'); END;
  CREATE FUNCTION unquoted_pure() RETURNS int STABLE RETURN 1;
  CREATE VIEW stocked AS SELECT id FROM items WHERE stock > 0;
  CREATE VIEW report AS SELECT id FROM stocked JOIN events USING (id);
  CREATE VIEW entering AS SELECT enter('a');
  CREATE FOREIGN DATA WRAPPER nothing;
  CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
  CREATE FOREIGN TABLE remote (id int) SERVER nowhere;
  CREATE SCHEMA other;
  CREATE TABLE other.items (id int);
  CREATE TABLE "it's ""odd""" ("Key" int PRIMARY KEY);`;
const READ = 'SELECT stock FROM items WHERE id = 1';

let server: Postgres;
let client: Client;
beforeAll(async () => {
  server = await startPostgres();
  client = await server.connect();
  await client.query(SCHEMA);
});
afterAll(async () => {
  await client.end();
  await server.stop();
});

async function connect(config = {}) {
  const other = await server.connect(config);
  onTestFinished(() => other.end());
  return other;
}

async function planOf(sql: string, { storage = {}, through = client } = {}) {
  const { planner, warnings } = newPlanner(configOf(storage));
  const plan = await planner.plan(await statementOf(sql), scopeOf(through));
  expect(warnings).toEqual([]);
  return plan;
}

const each = (lines: string) => test.each(lines.trim().split(/\n\s*/));

describe('fixed plans', () => {
  each(`
    ${READ}
    SELECT * FROM public.items AS i WHERE stock > 0 AND (1 = i.id AND code LIKE 'a%') ORDER BY 1 LIMIT 1
    SELECT upper(code), now(), stock::text, count(*) OVER () FROM items WHERE code = 'a'
    SELECT FROM items WHERE id IN (-9999999999)
    SELECT FROM items WHERE id = '1'::int2
    SELECT FROM pairs WHERE (a, b) = (1, 'x')
    SELECT FROM pages WHERE path = 'HOME'
    SELECT FROM prices WHERE amount = 1.0
    SELECT FROM parts WHERE id = 1
    SELECT FROM children WHERE id = 1
    SELECT FROM old_events WHERE id = 1
    SELECT FROM audited WHERE id = 1
    SELECT FROM "it's ""odd""" WHERE "Key" = 1
  `)('may share a pipeline: %s', async (sql) => {
    await client.query(sql);
    expect((await planOf(sql)).fixed?.kind).toBe('shared-read');
  });

  each(`
    ${READ} FOR UPDATE
    ${READ} FOR KEY SHARE SKIP LOCKED
    SELECT random() FROM items WHERE id = 1
    SELECT FROM items WHERE id = 1 AND at < clock_timestamp()
    SELECT nextval('counted_id_seq') FROM items WHERE id = 1
    UPDATE items SET stock = stock - 1 WHERE id = 1 AND stock > 0 RETURNING *
    DELETE FROM items WHERE code = 'a'
    INSERT INTO items VALUES (1) ON CONFLICT (id) DO UPDATE SET stock = excluded.stock + items.stock
    INSERT INTO counted DEFAULT VALUES
    INSERT INTO lines VALUES (1, NULL)
    UPDATE orders SET note = 'a' WHERE id = 1
    UPDATE defaulted SET n = 1 WHERE id = 1
  `)('needs a connection of its own: %s', async (sql) => {
    await client.query(sql);
    expect((await planOf(sql)).fixed?.kind).toBe('exclusive');
  });

  each(`
    SELECT FROM items
    SELECT FROM items WHERE id > 1
    SELECT FROM items WHERE id = 1 OR id = 2
    SELECT FROM items WHERE NOT id = 1
    SELECT FROM items WHERE id IN (1, 1, 1)
    SELECT FROM items WHERE id = ANY ('{1,2}')
    SELECT FROM items WHERE id = stock
    SELECT FROM items WHERE code IS NOT DISTINCT FROM NULL
    SELECT FROM items AS i (code, id) WHERE id = '1'
    SELECT FROM orders WHERE ROW(orders.*, id) = ROW(id, '1', id)
    SELECT FROM pairs WHERE a = 1
    SELECT FROM items WHERE id = 1.0
    SELECT FROM items WHERE id = 1::float4
    SELECT FROM prices WHERE amount = 1::float8
    SELECT FROM prices WHERE letters = 'a'::text
    SELECT FROM items WHERE code = 'a' COLLATE "C"
    SELECT FROM weak WHERE deferred = 1 AND partial = 1 AND folded = 'a' AND collated = 'a' AND plain = 1
    SELECT FROM parents WHERE id = 1
    UPDATE parents SET id = 2 WHERE id = 1
    SELECT FROM events WHERE id = 1
    SELECT FROM stocked WHERE id = 1
    SELECT FROM guarded WHERE id = 1
    SELECT FROM other.items WHERE id = 1
    SELECT FROM items, items AS b WHERE items.id = 1
    SELECT (SELECT 1) FROM items WHERE id = 1
    WITH items AS (SELECT 1 AS id) SELECT FROM items WHERE id = 1
    ${READ} UNION ALL ${READ}
    SELECT pg_sleep(0) FROM items WHERE id = 1
    SELECT generate_series(1, 9) FROM items WHERE id = 1
    SELECT code ~ 'a' FROM items WHERE id = 1
    SELECT slow() FROM items WHERE id = 1
    SELECT reverse(id) FROM items WHERE id = 1
    SELECT items.total FROM items WHERE id = 1
    SELECT id # code FROM items WHERE id = 1
    SELECT id::serial_number FROM items WHERE id = 1
    INSERT INTO items VALUES (2), (3)
    INSERT INTO items SELECT 4
    INSERT INTO audited VALUES (1)
    INSERT INTO defaulted VALUES (1)
    INSERT INTO checked VALUES (2)
    UPDATE items SET stock = 0 FROM pairs WHERE id = 1
    UPDATE orders SET id = 2 WHERE id = 1
    DELETE FROM orders WHERE id = 1
    DELETE FROM ruled WHERE id = 1
  `)('is not fixed: %s', async (sql) => {
    await client.query(sql);
    expect((await planOf(sql)).fixed).toBeUndefined();
  });

  test('a parameter must have a type that the key is compared in', async () => {
    const [int8, int2, text, float8, unknown, numeric] = [20, 21, 25, 701, 705, 1700];
    const accepted = async (sql: string, types: number[]) => {
      const { fixed } = await planOf(sql);
      return types.filter((type) => fixed.accepts([type]));
    };
    const types = [0, int8, int2, text, float8, unknown, numeric];
    expect(await accepted('SELECT FROM items WHERE id = $1', types)).toEqual([0, int8, int2, unknown]);
    expect(await accepted('SELECT $1::float8 FROM items WHERE id = $1', types)).toEqual([int8, int2]);
    expect(await accepted('SELECT FROM items WHERE id = $1::int', types)).toEqual(types);
  });

  test('names mean what the search path makes of them, which cannot change the catalog query', async () => {
    await client.query(`CREATE SCHEMA tricky;
      CREATE FUNCTION tricky.never(oid, oid) RETURNS bool LANGUAGE sql AS 'SELECT 1 / 0 = 0';
      CREATE OPERATOR tricky.= (LEFTARG = oid, RIGHTARG = oid, FUNCTION = tricky.never);
      CREATE TABLE tricky.pg_class ()`);
    const through = await connect({ options: '-c search_path=tricky,other,pg_catalog,public' });
    const plan = await planOf("SELECT FROM items WHERE id = 1 AND outer_enter() = 'a'", { through });
    expect([namesOf(plan.facts.readTables), plan.customSettings]).toEqual([['other.items'], ['app.tenant']]);
  });

  test('an account without privileges is planned too, and a locked table holds nothing up', async () => {
    await client.query("CREATE ROLE guest LOGIN PASSWORD 'guest'");
    const through = await connect({ user: 'guest', password: 'guest' });
    await (await connect()).query('BEGIN; LOCK items, other.items, report');
    expect((await planOf(READ, { through })).fixed?.kind).toBe('shared-read');
    expect((await planOf('TABLE other.items UNION TABLE report', { through })).facts.readTables).toHaveLength(5);
  });

  test('a name that cannot exist does not spoil the look-up of the others', async () => {
    const plan = await planOf('SELECT FROM items, U&"\\0000", U&"\\d800", missing');
    expect(namesOf(plan.facts.readTables)).toContain('public.items');
  });
});

describe('what classifiers see', () => {
  test('views are listed with the tables under them', async () => {
    const { facts } = await planOf('UPDATE stocked SET id = 1 FROM report');
    expect(namesOf(facts.readTables)).toEqual(['public.events', 'public.items', 'public.report', 'public.stocked']);
    expect(namesOf(facts.writeTables)).toEqual(['public.items', 'public.stocked']);
  });

  test.each([
    ['TABLE report', { coldTables: ['old_events'] }, 'cold'],
    ['TABLE old_events', { coldTables: ['public.events'] }, 'cold'],
    ['TABLE items', { coldTables: ['other.items'] }, 'hot'],
    ['TABLE items', { coldTablespaces: ['pg_default'] }, 'cold'],
  ])('%s with %j is %s', async (sql, storage, mode) => {
    expect((await planOf(sql, { storage })).facts.storageMode).toBe(mode);
  });

  test('a foreign table changes the engine type', async () => {
    expect((await planOf('TABLE items')).facts.engineTypes).toEqual(['postgres', 'PQE', 'HQE']);
    expect((await planOf('TABLE remote')).facts.engineTypes).toEqual(['postgres', 'PQE', 'SQE', 'HiveQE']);
  });
});

describe('what a statement leaves in its session', () => {
  test.each([
    ['SELECT total(items), unquoted_pure(), pg_advisory_xact_lock(1) FROM items', Residue.None, []],
    ["SELECT set_config('a.b', 'c', true)", Residue.None, []],
    ['INSERT INTO audited VALUES (1)', Residue.Incidental, []],
    ['INSERT INTO defaulted VALUES (1)', Residue.Incidental, []],
    ['DELETE FROM orders', Residue.Incidental, []],
    ["ALTER TABLE items ADD owner text DEFAULT enter('a')", Residue.Incidental, []],
    ['REFRESH MATERIALIZED VIEW totals', Residue.Incidental, []],
    ['GRANT SELECT ON items TO PUBLIC', Residue.Incidental, []],
    ["SELECT set_config('a.b', 'c', false)", Residue.Inspectable, []],
    ['SELECT pg_advisory_lock(1)', Residue.Inspectable, []],
    ['SELECT slow()', Residue.Inspectable, []],
    ['SELECT made_in_an_open_transaction()', Residue.Inspectable, []],
    ['SELECT outer_enter()', Residue.Inspectable, ['app.tenant']],
    ['SELECT unquoted_enter()', Residue.Inspectable, ['app.user']],
    ['SELECT unquoted_outer()', Residue.Inspectable, ['app.tenant']],
    ['TABLE entering', Residue.Inspectable, ['app.tenant']],
    ["DO $$ BEGIN PERFORM enter('a'); END $$", Residue.Inspectable, ['app.tenant']],
    ['CREATE TEMP TABLE t ()', Residue.Inspectable, []],
    ['DECLARE c CURSOR WITH HOLD FOR TABLE items', Residue.Inspectable, []],
    ['LISTEN news', Residue.Inspectable, []],
    ['SELECT setseed(0)', Residue.Permanent, []],
    ["SELECT pg_backup_start('nightly')", Residue.Permanent, []],
    ["SELECT pg_create_physical_replication_slot('copy', true, true)", Residue.Permanent, []],
    ["LOAD 'auto_explain'", Residue.Permanent, []],
  ])('%s', async (sql, residue, customSettings) => {
    expect(await planOf(sql)).toMatchObject({ residue, customSettings });
  });

  test.each([
    ['INSERT INTO counted (n) VALUES (1)', true, false],
    ['UPDATE counted SET n = 1', false, false],
    ['SELECT lastval()', false, true],
  ])('%s advances a sequence: %s, reads one: %s', async (sql, advancesSequence, readsSequenceState) => {
    expect(await planOf(sql)).toMatchObject({ advancesSequence, readsSequenceState });
  });
});

describe('the plan cache', () => {
  test('a known shape is planned at once, and many new ones share a query', async () => {
    const { planner } = newPlanner();
    const scope = scopeOf(client);
    const statements = await Promise.all(['items', 'orders', 'lines'].map((table) => statementOf(`TABLE ${table}`)));
    const plans = await Promise.all(statements.map((statement) => planner.plan(statement, scope)));
    expect(planner.plan(statements[0], scope)).toBe(plans[0]);
    expect(planner.plan(await statementOf('SELECT id FROM orders'), scope)).not.toBeInstanceOf(Promise);
    expect(scope.queries).toBe(1);
  });

  test('each scope has its own plan', async () => {
    const { planner } = newPlanner();
    const scopes = [scopeOf(client), scopeOf(await connect({ options: '-c search_path=other' }), 'other')];
    const statement = await statementOf(READ);
    for (const scope of [...scopes, ...scopes]) {
      expect((await planner.plan(statement, scope)).fixed !== undefined).toBe(scope === scopes[0]);
    }
  });

  test('a change of the catalog shows at once when announced, and by itself otherwise', async () => {
    const { planner } = newPlanner();
    const scope = scopeOf(client);
    const statement = await statementOf('SELECT FROM late WHERE id = 1');
    const isFixed = async () => (await planner.plan(statement, scope)).fixed !== undefined;
    expect(await isFixed()).toBe(false);
    await client.query('CREATE TABLE late (id int PRIMARY KEY)');
    planner.invalidate();
    expect(await isFixed()).toBe(true);
    const tables = ['items', 'pairs', 'pages', 'prices', 'parts', 'counted', 'weak', 'orders'];
    const others = await Promise.all(tables.map((table) => statementOf(`TABLE ${table}`)));
    await Promise.all(others.map((other) => planner.plan(other, scope)));
    await client.query('CREATE TABLE later () INHERITS (late)');
    await eventually(isFixed, false);

    // The others fall due one by one, and are renewed at most twice a second.
    await sleep(100);
    const [before, start] = [scope.queries, performance.now()];
    for (const other of others) await sleep(30, planner.plan(other, scope));
    expect(scope.queries - before).toBeLessThanOrEqual(1 + (performance.now() - start) / 500);
  });

  test('a reloaded configuration applies at once', async () => {
    const { planner, state } = newPlanner();
    const modeOf = async () => (await planner.plan(await statementOf(READ), scopeOf(client))).facts.storageMode;
    expect(await modeOf()).toBe('hot');
    state.config = configOf({ coldTables: ['items'] });
    expect(await modeOf()).toBe('cold');
  });

  test('while the catalog fails or stalls, the text gives a cautious plan', async () => {
    const statement = await statementOf(READ);
    const [failing, stalled] = [await connect(), await connect()];
    await failing.query('BEGIN; SELECT 1 / 0').catch(() => {});
    await client.query('SELECT pg_advisory_lock(7)');
    const waiting = stalled.query('SELECT pg_advisory_xact_lock(7)');
    const { planner, warnings } = newPlanner();
    const scopes = [scopeOf(failing, 'failing'), scopeOf(stalled, 'stalled')];
    for (const scope of scopes) {
      const plan = await planner.plan(statement, scope);
      expect(plan).toMatchObject({ fixed: undefined, residue: Residue.Incidental, facts: { command: 'SELECT' } });
    }
    expect(warnings).toEqual([expect.stringContaining('aborted'), expect.stringContaining('did not answer')]);
    await Promise.all([failing.query('ROLLBACK'), client.query('SELECT pg_advisory_unlock(7)'), waiting]);
    for (const scope of scopes) {
      await eventually(async () => (await planner.plan(statement, scope)).fixed?.kind, 'shared-read');
    }
  });
});

test.each([
  ['SET LOCAL ROLE bob', Residue.Incidental],
  ["SET LOCAL SCHEMA 'tenant'", Residue.Incidental],
  ["SELECT set_config('role', 'bob', true)", Residue.Incidental],
  ["SET LOCAL app.role = 'admin'", Residue.None],
  ["SET LOCAL role.name = 'admin'", Residue.None],
  ["SELECT set_config('app.schema', 'tenant', true)", Residue.None],
])('a read after %s leaves the residue %i', async (change, residue) => {
  const { planner } = newPlanner();
  const leftovers = new Leftovers();
  for (const sql of [change, 'SELECT stock FROM items']) {
    const plan = await planner.plan(await statementOf(sql), scopeOf(client));
    leftovers.add({ ...emptyStep(), text: await read(sql) }, [plan], false);
  }
  expect(leftovers.residue).toBe(residue);
});
