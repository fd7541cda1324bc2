import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ROUTES } from '../../src/http/api/contract/index.js';
import { FAMILIES } from '../../src/http/metrics/registry.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { eventually } from '../support/wait.js';
import { Visitor } from './support.js';

const QUEUE = 'say "no" \\';
const doc = (name: string) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');

let gateway: Gateway;
let admin: Visitor;

beforeAll(async () => {
  gateway = await startGateway({ set: { 'query-log.min-duration': '0ms' } });
  admin = new Visitor(gateway).basic(gateway.login);
  await gateway.query(`CALL hg_create_query_queue('${QUEUE}', 0, 1); CALL hg_create_classifier('${QUEUE}', 'c');
    CALL hg_set_query_queue_property('${QUEUE}', 'queue_timeout_ms', 1);
    CALL hg_set_classifier_rule_condition_value('${QUEUE}', 'c', 'application_name', 'unwanted')`);
  await expect(gateway.query("SELECT 'private'", [], { application_name: 'unwanted' })).rejects.toThrow(
    'waited too long',
  );
  const client = await gateway.connect();
  for (let index = 0; index < 5; index++) await client.query(`SELECT ${index} AS private`);
  await client.end();
});
afterEach(() => gateway.assertSound());
afterAll(() => gateway?.stop());

test('start-up prints the address of the console', () => {
  expect(gateway.output).toContain(`Console: http://127.0.0.1:${gateway.httpPort}/\n`);
});

test('/metrics is open, counts by queue, and has no SQL text', async () => {
  const { text, headers } = await new Visitor(gateway).send('GET', '/metrics');
  expect(headers['content-type']).toContain('text/plain; version=0.0.4');
  const lines = text.split('\n').filter((line) => /^[^#]/.test(line));
  expect(lines.filter((line) => !/^sluice_\w+(\{.*\})? [\d.e-]+$/.test(line))).toEqual([]);
  const ofDefault = 'warehouse="init_warehouse",queue="default_queue"';
  expect(lines).toEqual(
    expect.arrayContaining([
      `sluice_queue_refused_total{warehouse="init_warehouse",queue=${JSON.stringify(QUEUE)},reason="timed_out"} 1`,
      `sluice_statements_total{${ofDefault}} 5`,
      `sluice_statement_duration_seconds_bucket{${ofDefault},le="300"} 5`,
      'sluice_warehouse_up{warehouse="init_warehouse"} 1',
    ]),
  );
  expect(text).not.toContain('private');
});

test('the dashboard, the alert rules and the manual name only metrics that exist, and the manual all', () => {
  const names = FAMILIES.map(({ name }) => `sluice_${name}`);
  const namedIn = (file: string) => [
    ...new Set(
      doc(file)
        .match(/\bsluice_\w+/g)
        ?.map((name) => name.replace(/_(bucket|sum|count)$/, '')),
    ),
  ];
  for (const file of ['examples/grafana-dashboard.json', 'examples/prometheus-alerts.yml']) {
    expect(namedIn(file).length).toBeGreaterThan(5);
    expect(names).toEqual(expect.arrayContaining(namedIn(file)));
  }
  expect(namedIn('metrics.md').sort()).toEqual(names.sort());
  expect(JSON.parse(doc('examples/grafana-dashboard.json')).panels.length).toBeGreaterThan(5);
});

test('the OpenAPI description and the manual have every route', async () => {
  const { paths } = (await admin.ok('GET /api/openapi.json')) as { paths: Record<string, object> };
  const described = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(described.sort()).toEqual(
    Object.keys(ROUTES)
      .map((name) => name.replace(/:(\w+)/, '{$1}'))
      .sort(),
  );
  expect(described.filter((name) => !doc('http.md').includes(`\`${name}\``))).toEqual([]);
  expect(paths['/api/queries']).toMatchObject({
    get: {
      parameters: expect.arrayContaining([
        { name: 'limit', in: 'query', required: false, schema: expect.objectContaining({ maximum: 1000 }) },
      ]),
    },
  });
});

test('properties have their source, and no password', async () => {
  const { properties } = await admin.ok('GET /api/properties');
  const byName = Object.fromEntries(properties.map((property) => [property.name, property]));
  expect(byName['embedded.password']).toMatchObject({ value: '***', source: 'command line' });
  expect(byName['max-clients']).toMatchObject({ value: '20000', source: 'default' });
});

test('the log is read in pages, newest first, and a repeated question sees what is new', async () => {
  const query = { queue: 'default_queue', status: 'succeeded', limit: 3 } as const;
  const numbers = ({ queries }: { queries: { query: string }[] }) => queries.map((each) => each.query[7]).join('');
  const first = await admin.ok('GET /api/queries', { query });
  const second = await admin.ok('GET /api/queries', { query: { ...query, before: first.next ?? '' } });
  expect([numbers(first), numbers(second), second.next]).toEqual(['432', '10', null]);
  await gateway.query('SELECT 5 AS private');
  expect(numbers(await admin.ok('GET /api/queries', { query }))).toBe('543');
  const digest = first.queries[0]?.digest;
  expect(numbers(await admin.ok('GET /api/queries', { query: { digest, status: 'succeeded' } }))).toBe('543210');
});

test('refusals raise an alert, and the history survives a restart', async () => {
  const refused = async () => {
    const { series, total } = await admin.ok('GET /api/series');
    const points = series.find(({ queue }) => queue === QUEUE)?.points ?? [];
    return [points, total].map((each) => each.reduce((sum, point) => sum + point.refused, 0));
  };
  await eventually(refused, [1, 1]);
  expect((await admin.ok('GET /api/alerts')).alerts).toMatchObject([{ kind: 'queue-refusing', queue: QUEUE }]);
  const { steps } = await admin.ok('GET /api/series');
  expect((await admin.ok('GET /api/series', { query: { after: steps.at(-1) } })).steps).not.toContain(steps.at(-1));
  await gateway.kill('SIGTERM');
  await gateway.start();
  expect(await refused()).toEqual([1, 1]);
  expect((await admin.ok('GET /api/queries', { query: { queue: QUEUE } })).queries).toMatchObject([
    { cause: 'queue-timeout' },
  ]);
});
