import { expect, test } from 'vitest';
import { ConfigError, reloadConfig } from '../../src/config/load.js';
import { propertyRows } from '../../src/config/property-rows.js';
import { load, source } from './files.js';

function reload(before: string, after: string) {
  const running = load(before);
  return { running, next: reloadConfig(source(after), running) };
}

test.each([
  ['', 'host=localhost'],
  ['port=1', 'port=2'],
  ['http-port=1', ''],
  ['mysql-port=1', 'mysql-port=2'],
  ['', 'warehouse.x.url=mysql://u@h\nwarehouse.x.pool-size=2'],
  ['warehouse.x.url=postgres://u@h', 'warehouse.x.url=mysql://u@h'],
  ['data-dir=a', 'data-dir=b'],
  ['embedded.password=a', 'embedded.password=b'],
  ['', 'embedded.allowed-directories=in'],
  ['', 'warehouse.x.url=duckdb:x\nwarehouse.x.pool-size=2'],
  ['warehouse.x.url=duckdb:x\nwarehouse.x.pool-size=2', ''],
  ['warehouse.x.url=duckdb:x', 'warehouse.x.url=duckdb:y'],
  ['', 'warehouse.init_warehouse.url=postgres://u@h/d'],
  ['warehouse.init_warehouse.url=postgres://u@h/d', ''],
])('%j to %j waits for a restart, and the rest applies', (before, after) => {
  const { running, next } = reload(before, `${after}\nmax-clients=9`);
  expect(next.config).toEqual({ ...running.config, maxClients: 9 });
  expect(next.warnings.filter((warning) => warning.includes('needs a restart'))).toHaveLength(1);
});

test('the same value spelt another way is no change', () => {
  expect(reload('data-dir=a', 'data-dir=./a/\nport=6432').next.warnings).toEqual([]);
});

test('PostgreSQL warehouses come, change and go', () => {
  const { next } = reload(
    'warehouse.a.url=postgres://u@a/d\nwarehouse.b.url=postgres://u@b/d',
    'warehouse.b.url=postgres://u@new/d\nwarehouse.c.url=postgres://u@c/d\nwarehouse.init_warehouse.pool-size=2',
  );
  expect(next.warnings).toEqual([expect.stringContaining('init_warehouse is not PostgreSQL')]);
  expect([...next.config.warehouses.values()]).toMatchObject([
    { name: 'init_warehouse', poolSize: 2 },
    { name: 'b', backend: { host: 'new' } },
    { name: 'c', backend: { host: 'c' } },
  ]);
});

test('once the MySQL port is open, MySQL warehouses come and change', () => {
  const { next } = reload('warehouse.a.url=mysql://u@a', 'warehouse.a.url=mysql://u@new\nwarehouse.b.url=mysql://u@b');
  expect(next.warnings).toEqual([]);
  expect([...next.config.warehouses.keys()]).toEqual(['init_warehouse', 'a', 'b']);
});

test('a pending change warns at every reload, and the rows show the running value', () => {
  const again = reloadConfig(source('port=2'), reload('port=1', 'port=2').next);
  expect(again.warnings).toHaveLength(1);
  expect(propertyRows(again).find((row) => row.name === 'port')?.value).toBe('1');
});

test('a file that could not start the gateway is refused', () => {
  expect(() => reload('', 'max-clients=many')).toThrow(ConfigError);
  expect(() => reload('', 'port=6480')).toThrow('both 6480');
});
