import { expect, test } from 'vitest';
import { RowRegister } from '../../../src/hot-rows/row-register.js';

const place = { warehouse: 'w', database: 'd' };
const plan = { table: { schema: 's', name: 't' }, key: [{ column: { name: 'id' } }] };

test('keeps a busy row and the totals while many others pass through', () => {
  const register = new RowRegister();
  const count = (id: number) => {
    const row = { plan, id: `${id}`, labels: [`${id}`] };
    register.recordOf(place, row).count(row, { statement: { digest: '' }, arrivedAt: performance.now() });
  };
  for (let times = 0; times < 100; times++) count(0);
  for (let id = 1; id <= 20_000; id++) count(id);
  const rows = register.activity();
  expect(rows).toHaveLength(512);
  expect(rows[0]).toMatchObject({ key: 'id = 0', statements: 100 });
  expect([register.totalsOf('w').statements, register.totalsOf('other').statements]).toEqual([20_100, 0]);
});
