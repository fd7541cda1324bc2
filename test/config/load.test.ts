import { mkdirSync, symlinkSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { propertyRows } from '../../src/config/property-rows.js';
import { dir, env, load, problems } from './files.js';

afterEach(() => vi.unstubAllEnvs());

test('with nothing set, the embedded database is served on loopback', () => {
  const { config, warnings } = loadConfig({ overrides: [] });
  const backend = { kind: 'duckdb', file: resolve('sluice-data/sluice.duckdb') };
  expect(warnings).toEqual([]);
  expect(config).toEqual({
    host: '127.0.0.1',
    port: 6432,
    mysqlPort: 6033,
    httpPort: 6480,
    dataDir: resolve('sluice-data'),
    logLevel: 'info',
    warehouses: new Map([
      ['init_warehouse', { name: 'init_warehouse', backend, poolSize: 20, poolMode: 'transaction', slots: Infinity }],
    ]),
    admins: [],
    maxClients: 20_000,
    maxMessageBytes: 268_435_456,
    maxPreparedStatements: 100_000,
    loginTimeoutMs: 15_000,
    idleTransactionTimeoutMs: Infinity,
    drainTimeoutMs: 30_000,
    pool: {
      waitTimeoutMs: 120_000,
      connectTimeoutMs: 10_000,
      idleTimeoutMs: 600_000,
      maxLifetimeMs: 3_600_000,
      preparedStatements: 500,
    },
    serverless: { slots: 2, catchUpTimeoutMs: 2000, heldBytes: 32 * 1024 * 1024 },
    fixedPlan: { enabled: true, pipelining: true },
    hotRows: { merging: true, maxWaiters: 10_000, transactionsPerRow: 3 },
    counters: {},
    cluster: { gatewayName: `${hostname()}:6432` },
    lockWait: { alertThreshold: 5, checkIntervalMs: 5000 },
    queryLog: { minDurationMs: 100, retentionMs: 2_592_000_000, redactLiterals: false },
    auth: { method: 'catalog' },
    tls: { required: false },
    http: {
      headers: expect.objectContaining({ 'x-frame-options': 'deny' }),
      stackTraceVisible: false,
      sessionTimeoutMs: 43_200_000,
      maxResultBytes: 16_777_216,
      resultRetentionMs: 3_600_000,
      maxPageBytes: 16_777_216,
    },
    embedded: { allowedDirectories: [] },
    storage: { coldTables: [], coldTablespaces: [] },
    engine: {},
  });
});

test('values are read by their type, in any letter case', () => {
  const { config } = load(`
    Port = 0
    http-port: 0
    host = [::1]
    FIXED-PLAN.ENABLED = False
    openlookeng.admins = Ann, bob,
    idle-transaction-timeout = 1.5 S
    warehouse.Replica.URL = postgres://u@h/d
    warehouse.replica.pool-mode = SESSION
    warehouse.replica.max-connections = 7`);
  expect(config).toMatchObject({ port: 0, httpPort: 0, host: '::1', admins: ['Ann', 'bob'] });
  expect(config).toMatchObject({ fixedPlan: { enabled: false, pipelining: true }, idleTransactionTimeoutMs: 1500 });
  expect([...config.warehouses.keys()]).toEqual(['init_warehouse', 'replica']);
  expect(config.warehouses.get('replica')).toMatchObject({ poolMode: 'session', poolSize: 20, maxConnections: 7 });
});

test('the command line beats the file, whose overridden line is then not needed', () => {
  const { config } = load(`port=1\nmax-clients=2\nembedded.password=${env('SLUICE_TEST_UNSET')}`, {
    PORT: '3',
    'embedded.password': ' x ',
  });
  expect(config).toMatchObject({ port: 3, maxClients: 2, embedded: { password: ' x ' } });
});

test('paths start at the file, or for a flag at the working directory', () => {
  const { config } = load('data-dir=d\nembedded.allowed-directories=a, ~/b\nwarehouse.x.url=duckdb:x.db', {
    'auth.hba-file': 'hba',
  });
  expect(config.dataDir).toBe(join(dir, 'd'));
  expect(config.embedded.allowedDirectories).toEqual([join(dir, 'a'), join(homedir(), 'b')]);
  expect(config.warehouses.get('x')?.backend).toEqual({ kind: 'duckdb', file: join(dir, 'x.db') });
  expect(config.auth.hbaFile).toBe(resolve('hba'));
});

test('the environment is read once, as plain text', () => {
  vi.stubEnv('SLUICE_TEST_PASSWORD', `$& ${env('HOME')}`);
  expect(load(`embedded.password=a${env('SLUICE_TEST_PASSWORD')}`).config.embedded.password).toBe(`a$& ${env('HOME')}`);
});

describe('problems', () => {
  test.each([
    ['max-client=5', 'f:1: max-client: unknown property; the nearest is max-clients'],
    ['pool_size=5', 'the nearest is warehouse.init_warehouse.pool-size'],
    ['backend=duckdb:x', 'the nearest is warehouse.init_warehouse.url'],
    ['warehouse.eu.poolsize=5', 'the nearest is warehouse.eu.pool-size'],
    ['constructor=5', 'unknown property'],
    ['\n\nport=abc', 'f:3: port=abc: must be a whole number'],
    ['port=65536', 'is out of range, must be 0 to 65535'],
    ['max-clients=1,000', 'must be a whole number in plain digits'],
    ['login-timeout=15', 'needs a unit'],
    ['login-timeout=25d', 'is out of range, must be 1ms to 24d'],
    ['idle-transaction-timeout=0s', '"none" switches it off'],
    ['max-message-size=1025MB', 'is out of range, must be 1kB to 1GB'],
    ['max-message-size=5s', 'has an unknown unit'],
    ['tls.required=yes', 'must be one of true, false'],
    ['host=localhost:6432', 'with no port'],
    ['warehouse.init_warehouse.url=', 'has no value'],
    ['data-dir=/x # the disk', 'a comment needs a line of its own'],
    ['data-dir="/x"', 'without quotes'],
    ['warehouse.eu.url=duckdb:eu.duckdb # Europe', 'f:1: warehouse.eu.url: a comment needs a line of its own'],
    ['warehouse.eu.url="postgres://u:secret@h/d"', 'f:1: warehouse.eu.url: write the value without quotes'],
    ['data-dir=a\\u0000b', 'NUL'],
    ['port=1\nPORT=1', 'f:2: PORT=1: is set twice, first at f:1'],
    [`port=${env('SLUICE_TEST_UNSET')}`, 'the environment variable SLUICE_TEST_UNSET is not set'],
    [`embedded.password=${env('X').slice(0, -1)}`, 'an environment variable is written'],
    ['warehouse.a@b.url=duckdb:x', "a warehouse's name is"],
    ['warehouse.default_queue.url=duckdb:x', 'cannot be named default_queue'],
    ['warehouse.init_warehouse.slots=0', 'must be'],
    ['cluster.redis-url=http://h', 'must be redis://'],
    ['counters.redis-url=redis://h?autoResendUnfulfilledCommands=false', 'takes no parameter but family'],
    ['cluster.redis-url=redis://h?family=6&db=1', 'takes no parameter but family'],
    ['port=6480', 'f:1: port: port and http-port are both 6480'],
    ['tls.cert-file=c', 'needs tls.key-file'],
    ['tls.key-file=k', 'needs tls.cert-file'],
    ['tls.required=true', 'needs tls.cert-file and tls.key-file'],
    ['auth.method=file', 'needs auth.users-file'],
    ['warehouse.eu.pool-size=5', 'warehouse.eu.url is not set'],
    ['warehouse.eu.url=oops\nwarehouse.eu.pool-size=5', 'f:1: warehouse.eu.url: must be postgres://'],
    ['warehouse.eu.url=postgres://h?sslrootcert=no.pem', `${join(dir, 'no.pem')} does not exist`],
    [
      'data-dir=d\nwarehouse.eu.url=duckdb:d/sluice.duckdb',
      'f:2: warehouse.eu.url: the warehouse init_warehouse already',
    ],
    ['data-dir=a/b\nembedded.allowed-directories=a', 'contains the data directory'],
    ['data-dir=a\nembedded.allowed-directories=a/', 'contains the data directory'],
    ['embedded.allowed-directories=/', 'contains the data directory'],
  ])('%j', (content, message) => {
    expect(problems(content)).toEqual([expect.stringContaining(message)]);
  });

  test('are reported together', () => {
    const found = problems('prot=1\nlog.level=loud\ntls.required=true', { 'max-clients': '0' });
    expect(found.map((problem) => problem.split(': ')[0])).toEqual(['f:1', 'f:2', 'command line', 'f:3']);
  });

  test('links do not hide a shared file or the data directory', () => {
    mkdirSync(join(dir, 'real'));
    symlinkSync(join(dir, 'real'), join(dir, 'link'));
    expect(problems('warehouse.a.url=duckdb:real/x\nwarehouse.b.url=duckdb:link/x')).toHaveLength(1);
    expect(problems('data-dir=real/data\nembedded.allowed-directories=link')).toHaveLength(1);
    expect(problems('data-dir=real-data\nembedded.allowed-directories=real')).toEqual([]);
  });
});

test.each([
  ['mysql-port=3306', 'mysql-port: Has no effect, because no warehouse is MySQL'],
  ['warehouse.a.url=mysql://h\nserverless.url=postgres://r', 'it is a postgres:// URL, and no warehouse has one'],
  ['serverless.url=postgres://u@h/d', 'serverless.url: Has no effect, because no warehouse is PostgreSQL'],
  ['warehouse.init_warehouse.url=postgres://u@h/d\nembedded.password=x', 'no warehouse is DuckDB'],
  ['pool.idle-timeout=5s', 'no warehouse is PostgreSQL'],
  ['warehouse.init_warehouse.url=trino://u@h/c\nhot-rows.merging=true', 'because Trino has no keys'],
  [
    'warehouse.a.url=postgres://u@h/d\nwarehouse.a.node-memory=1GB\nwarehouse.init_warehouse.node-memory=1GB',
    'warehouse.a.node-memory: Has no effect, because only DuckDB and Trino reserve memory',
  ],
  ['auth.method=passthrough', 'no warehouse is PostgreSQL'],
  ['warehouse.a.url=postgres://u@h/d\nwarehouse.init_warehouse.pool-size=5', 'init_warehouse is not PostgreSQL'],
  ['warehouse.a.url=postgres://u@h/d\nfixed-plan.enabled=false\nfixed-plan.pipelining=true', 'enabled is false'],
  ['warehouse.a.url=postgres://u@h/d\nwarehouse.a.pool-mode=session\nfixed-plan.pipelining=true', 'is session'],
  ['warehouse.a.url=postgres://u@h/d?sslmode=disable&sslrootcert=sluice.properties', 'sslrootcert has no effect'],
  ['host=0.0.0.0', 'Set auth.hba-file'],
  ['embedded.allowed-directories=.', 'SQL on DuckDB can read and replace'],
])('%j warns', (content, message) => {
  expect(load(content).warnings).toEqual([expect.stringContaining(message)]);
});

test('cold tables are named as in SQL', () => {
  const { storage } = load('storage.cold-tables="Old", Archive.Orders, a."B c"\nstorage.cold-tablespaces="HDD"').config;
  expect(storage).toEqual({ coldTables: ['Old', 'archive.orders', 'a.B c'], coldTablespaces: ['HDD'] });
  for (const list of ['a b', 'shop.public.orders', '"a, b"']) {
    expect(problems(`storage.cold-tables=${list}`)).toEqual([expect.stringContaining('table or schema.table')]);
  }
});

describe('secrets', () => {
  test('stay out of problems', () => {
    vi.stubEnv('SLUICE_TEST_PASSWORD', 'hunter2');
    const found = problems(`
      embedded.pasword=hunter2
      embedded.password=hunter2
      embedded.password=hunter2
      port=${env('SLUICE_TEST_PASSWORD')}
      warehouse.a.url=postgres://u:hunter2@h:port/d
      warehouse.b.url=postgres://u:12/hunter2@h/d
      warehouse.c.url=postgres://u:12?hunter2@h/d
      warehouse.d.url=postgres://h/d?password=a&hunter2
      warehouse.e.url=oracle://u:hunter2@h/d`);
    expect(found).toHaveLength(8);
    expect(found.join()).not.toContain('hunter2');
  });

  test('stay out of the rows', () => {
    vi.stubEnv('SLUICE_TEST_PASSWORD', 'hunter2');
    const rows = propertyRows(
      load(`
        embedded.password=hunter2
        openlookeng.admins=${env('SLUICE_TEST_PASSWORD')}
        serverless.url=postgres://u:hunter2@h/d
        warehouse.a.url=postgres://u@h/d?password=hunter2`),
    );
    expect(JSON.stringify(rows)).not.toContain('hunter2');
    expect(rows.find((row) => row.name === 'warehouse.a.url')?.value).toBe('postgres://u:***@h:5432/d?sslmode=prefer');
  });
});

test('the rows give each warehouse its own properties', () => {
  const rows = propertyRows(load('data-dir=d\nwarehouse.a.url=postgres://u@h/d\nwarehouse.a.pool-size=3'));
  const byName = Object.fromEntries(rows.map((row) => [row.name, row]));
  expect(byName['warehouse.a.pool-size']).toMatchObject({ type: 'integer', default_value: '20', value: '3' });
  expect(byName['warehouse.init_warehouse.pool-size']?.value).toBe('20');
  expect(byName['warehouse.init_warehouse.url']?.value).toBe(`duckdb:${dir}/d/sluice.duckdb`);
  expect(byName['tls.key-file']).toMatchObject({ default_value: null, value: null, applies_to: 'gateway' });
});
