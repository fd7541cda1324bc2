import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterAll, onTestFinished } from 'vitest';
import { Catalog } from '../../src/catalog/catalog.js';
import { ClientSettings } from '../../src/catalog/client-settings.js';
import { TextReader } from '../../src/postgres/dialect/text-reader.js';

const reader = await TextReader.create();
afterAll(() => reader.close());

export const FACTS = {
  command: 'INSERT',
  digest: 'ab'.repeat(16),
  readTables: [],
  writeTables: [{ schema: 'public', name: 'orders' }],
  engineTypes: ['postgres'],
  storageMode: 'hot',
};

export function configOf(dataDir, warehouses = ['init_warehouse', 'replica']) {
  // No server has its socket there.
  const server = { kind: 'postgres', host: dataDir, port: 5432 };
  return {
    dataDir,
    warehouses: new Map(
      warehouses.map((name) => [name, { name, backend: { ...server }, poolSize: 20, slots: Infinity }]),
    ),
    serverless: { slots: 2 },
    pool: { waitTimeoutMs: 1000 },
    counters: {},
    cluster: {},
    engine: {},
    lockWait: { alertThreshold: 5, checkIntervalMs: Infinity },
    queryLog: { minDurationMs: 100, retentionMs: 86_400_000, redactLiterals: false },
  };
}

export function newDataDir() {
  const directory = mkdtempSync(join(tmpdir(), "sluice-it's [a]=*-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export async function runOf(sql, fields = {}) {
  const text = await reader.read(Buffer.from(sql), { standardStrings: true, encoding: 'UTF8' });
  const counts = { queuedMs: 0, resource: 'local', resultRows: 0, affectedRows: 0 };
  const [statement] = text.shape.statements;
  return { sequence: 1, text, statement, arrivedAt: performance.now(), fixedPlan: false, ...counts, ...fields };
}

export async function openCatalog(config = configOf(newDataDir())) {
  const clients = [];
  const catalog = await Catalog.open({
    config: () => config,
    log: pino({ level: 'silent' }),
    version: '1.2.3',
    clients: () => clients,
    clientWith: (pid) => clients.find((client) => client.pid === pid),
    topology: { of: () => undefined },
    pools: () => clients.map(({ facts }) => ({ ...facts, poolSize: 20, connections: 1, longestWaitMs: 0 })),
    warehouseIsUp: (name) => name === 'init_warehouse',
    checkWarehouse: async () => {},
    closeIdleConnections: async () => {},
    properties: () => [{ name: 'port', type: 'integer', default_value: '6432', value: null }],
    explain: async (_client, sql) => ({ facts: FACTS, fixedPlan: sql.includes('VALUES'), tags: [] }),
  });
  onTestFinished(() => catalog.close());

  const connect = (user, warehouse = 'init_warehouse') => {
    const client = {
      pid: 100 + clients.length,
      facts: { warehouse, user, database: 'shop', applicationName: 'app' },
      address: '127.0.0.1',
      isAdmin: user === 'admin',
      engine: 'postgres',
      state: 'idle',
      run: undefined,
      settings: new ClientSettings(),
      worksOn: () => false,
      signals: [],
      notices: [],
      cancel: () => client.signals.push('cancel'),
      terminate: () => client.signals.push('terminate'),
      prepare: (sql, signal = new AbortController().signal) => session.prepare(sql, [], signal),
      async query(sql, values = [], signal = new AbortController().signal) {
        const prepared = await client.prepare(sql, signal);
        const result = await prepared.execute(values, { signal, notice: (each) => client.notices.push(each.message) });
        const rows = [];
        for (let batch = await result.next(); batch; batch = await result.next()) rows.push(...batch);
        result.close();
        return rows;
      },
      async finish(sql, durationMs, fields = {}) {
        const run = await runOf(sql, fields);
        catalog.record(client, run, run.arrivedAt + durationMs);
      },
    };
    const session = catalog.session(client);
    clients.push(client);
    return client;
  };
  return { catalog, config, connect, admin: connect('admin') };
}
