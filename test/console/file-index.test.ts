import { onTestFinished, test } from 'vitest';
import { useLake } from '../indexes/lake.js';
import { startBrowser } from './browser.js';
import { goTo, logIn, region, shows, visit } from './visit.js';

const lake = useLake({ 'query-log.min-duration': '0ms' });

test('the overview, the log and a statement show that a file index acted', async () => {
  await lake.view('events');
  await lake.on.ok('CREATE INDEX ids USING bloom ON events (id)');
  for (let id = 0; id < 40; id++) await lake.on.ok(`SELECT colour FROM events WHERE id = ${id}`);
  const browser = await startBrowser();
  onTestFinished(() => browser.close());
  const page = await visit(browser, `http://${lake.gateway.host}:${lake.gateway.httpPort}/`);
  await logIn(page, lake.gateway.login);
  await shows(region(page, 'Heaviest statements'), 'file index in 100% of calls');
  await goTo(page, 'Activity');
  await page
    .getByRole('row')
    .filter({ hasText: 'file index' })
    .first()
    .getByRole('link', { name: /colour/ })
    .click();
  await shows(page.getByRole('dialog'), 'Shortcuts Index ids: 1 of 4 files');
});
