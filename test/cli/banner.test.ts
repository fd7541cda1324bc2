import { expect, test } from 'vitest';
import { banner } from '../../src/cli/banner.js';
import { load } from '../config/files.js';

const clientLines = (properties: string): string[] =>
  banner(load(properties).config, { port: 1, mysqlPort: 2, httpPort: 3, embeddedPassword: 'made' })
    .split('\n')
    .slice(1, -2);

test('there is a line to paste for each protocol that has a warehouse', () => {
  expect(clientLines('warehouse.init_warehouse.url=mysql://u:hunter2@h/d')).toEqual([
    '  mysql -h 127.0.0.1 -P 2 -u u -p d',
  ]);
  expect(clientLines("host=localhost\nwarehouse.shop.url=mariadb://o'neil@h")).toEqual([
    '  psql postgres://sluice:made@localhost:1/sluice',
    "  mysql -h localhost --protocol=tcp -P 2 -u 'o'\\''neil' -p",
  ]);
});
