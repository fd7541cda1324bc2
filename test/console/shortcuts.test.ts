import { test } from 'vitest';
import { cachedRuns, ENABLED } from '../plan-cache/support.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { useSite } from './site.js';
import { goTo, region, shows } from './visit.js';

const site = useSite({ [ENABLED]: true, 'query-log.min-duration': '0ms' });

test('the overview, the log and a statement show that the plan cache acted', async () => {
  const client = await site.connect(ALICE, { database: 'fixture' });
  let stock = 0;
  await eventually(async () => {
    await client.query(`SELECT name FROM items WHERE stock > ${stock++}`);
    return (await cachedRuns(site.gateway)) >= 5;
  }, true);
  const page = await site.openAs(site.admin);
  await shows(region(page, 'Heaviest statements'), /plan cache in \d+% of calls/);
  await goTo(page, 'Activity');
  await page.getByRole('row').filter({ hasText: 'plan cache' }).first().getByRole('link', { name: /items/ }).click();
  await shows(page.getByRole('dialog'), 'Shortcuts Plan Cache: ran as a statement that the server had prepared');
});
