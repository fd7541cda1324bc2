import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { ALICE, BOB } from '../support/stage.js';
import { outcomeOf, useSite } from './site.js';
import { button, goTo, logIn, mayMissAssets, region, runInEditor, shows, submitLogin } from './visit.js';

const site = useSite();

test('a login needs the right password, leads to the page asked for, survives a reload and ends on logout', async () => {
  const page = await site.open('#/properties?search=pool-size');
  await submitLogin(page, { ...site.admin, password: 'wrong' });
  await shows(page.getByRole('alert'), /password/i);
  expect(await page.getByRole('navigation').count()).toBe(0);

  await logIn(page, site.admin);
  const setting = page.getByRole('row').filter({ hasText: 'warehouse.init_warehouse.pool-size' });
  await shows(setting, /20 command line/);
  await page.reload();
  await shows(setting, /20 command line/);

  await button(page, 'Log out').click();
  await button(page, 'Log in').waitFor();
  expect((await page.request.get(new URL('/api/queues', page.url()).href)).status()).toBe(401);
});

test('the editor runs as its account, pages through the rows and downloads them as CSV', async () => {
  const page = await site.openAs(ALICE, '#/sql');
  await runInEditor(
    page,
    `SELECT n, current_user AS who, '=1+1' AS formula, 'a,"b"' AS quoted FROM generate_series(1, 150) n`,
  );
  await shows(region(page, 'Result'), /succeeded 150 rows.* 100 alice =1\+1 .*Rows 1 to 100 of 150/);
  await button(page, 'Later rows').click();
  await shows(region(page, 'Result'), /150 alice .*Rows 101 to 150 of 150/);

  const downloading = page.waitForEvent('download');
  await page.getByRole('link', { name: 'Download CSV' }).click();
  const download = await downloading;
  const lines = (await readFile(await download.path(), 'utf8')).trim().split(/\r?\n/);
  expect(download.suggestedFilename()).toMatch(/\.csv$/);
  expect(lines).toHaveLength(151);
  expect(lines[0]).toBe('n,who,formula,quoted');
  expect(lines[150]).toMatch(/^150,alice,"?'=1\+1"?,"a,""b"""$/);
});

test('the editor shows progress, cancels, and says where an error is', async () => {
  const page = await site.openAs(ALICE, '#/sql');
  const sleepers = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
  await runInEditor(page, 'SELECT pg_sleep(600)');
  await shows(region(page, 'Result'), /running .*default_queue/);
  await expect.poll(() => site.gateway.query(sleepers)).toHaveLength(1);
  await button(page, 'Cancel').click();
  await shows(region(page, 'Result'), 'cancelled');
  expect(await site.gateway.query(sleepers)).toEqual([]);

  await runInEditor(page, 'SELECT 1\nFROM nowhere');
  await shows(page.getByRole('alert'), /"nowhere" does not exist SQLSTATE 42P01 · line 2, column 6/);
});

test("a user sees none of another's statements or results, even by their addresses, and an admin sees all", async () => {
  const page = await site.openAs(ALICE, '#/sql');
  await runInEditor(page, 'SELECT pg_sleep(0.2), 1 AS salary_of_alice');
  const csv = await page.getByRole('link', { name: 'Download CSV' }).getAttribute('href');
  const resultUrl = page.url();
  await goTo(page, 'Activity');
  await region(page, 'History')
    .getByRole('link', { name: /salary_of_alice/ })
    .click();
  await shows(page.getByRole('dialog'), 'salary_of_alice');
  const statementUrl = page.url();
  await page.keyboard.press('Escape');
  await outcomeOf(await site.connect(BOB), 'SELECT notes_of_bob');

  // The same tab, where the page itself could have kept something.
  await button(page, 'Log out').click();
  await logIn(page, BOB);
  await shows(region(page, 'History'), 'notes_of_bob');
  const everything = page.locator('body');
  expect(await everything.innerText()).not.toContain('alice');
  await page.goto(statementUrl);
  await shows(page.getByRole('dialog'), 'There is no record of this statement');
  await page.goto(resultUrl);
  await shows(region(page, 'Result'), 'There is no such result');
  await shows(region(page, 'Recent runs'), 'None yet');
  expect(await everything.innerText()).not.toContain('alice');
  expect((await page.request.get(new URL(csv ?? '', resultUrl).href)).status()).toBe(404);
  await goTo(page, 'Overview');
  await shows(region(page, 'Your heaviest statements'), 'notes_of_bob');
  expect(await everything.innerText()).not.toContain('alice');
  await goTo(page, 'Queues');
  await shows(region(page, 'Queues'), 'Only an admin can change a queue');
  expect(await page.getByRole('button', { name: /^(Edit|New|Drop)/ }).count()).toBe(0);

  await button(page, 'Log out').click();
  await logIn(page, site.admin);
  await page.goto(resultUrl);
  await shows(region(page, 'Rows'), 'salary_of_alice');
});

test('markup in SQL, names, errors and values stays text', async () => {
  const markup = '<img src=x onerror=alert(1)>';
  await site.gateway.query('CALL hg_create_query_queue($1)', [markup]);
  await outcomeOf(await site.connect(ALICE, { application_name: markup }), `SELECT "${markup}"`);
  const page = await site.openAs(site.admin);
  const staysText = async (name: string, text: string): Promise<void> => {
    await shows(region(page, name), text);
    expect(await page.locator('main img').count()).toBe(0);
  };
  await staysText('Heaviest statements', `"${markup}"`);
  await staysText('Queues', markup);
  await goTo(page, 'Activity');
  await staysText('History', `SELECT "${markup}" column "${markup}" does not exist alice ${markup}`);
  await goTo(page, 'SQL');
  await runInEditor(page, `SELECT '${markup}' AS "<b>name</b>"`);
  await staysText('Rows', `<b>name</b> text 1 ${markup}`);
});

test('no page is wider than a phone', async () => {
  const page = await site.openAs(site.admin, '', { viewport: { width: 360, height: 740 } });
  for (const name of ['Overview', 'Queues', 'Activity', 'Hot rows', 'Maintenance', 'Cluster', 'SQL', 'Properties']) {
    await goTo(page, name);
    await shows(page.getByRole('heading', { level: 1 }), name);
    await expect.poll(() => page.getByText('Loading…').count()).toBe(0);
    expect(await page.evaluate('document.documentElement.scrollWidth'), name).toBe(360);
  }
});

test('a script that does not come costs its own part alone, and a reload mends that', async () => {
  const page = await site.open();
  mayMissAssets(page);
  await page.route(/\/assets\/(chart|page)-.*\.js$/, (route) => route.abort());
  await logIn(page, site.admin);
  await shows(page.getByRole('alert'), 'The charts could not be shown');
  await shows(region(page, 'Warehouses'), 'init_warehouse');
  await goTo(page, 'SQL');
  await shows(page.getByRole('alert'), 'This page could not be shown');

  await page.unrouteAll();
  await button(page, 'Reload').click();
  await page.getByRole('textbox', { name: 'SQL' }).waitFor();
  await goTo(page, 'Overview');
  await shows(region(page, 'Charts'), 'Nothing was refused');
});

test('the console says when the gateway is gone, and asks for a new login when it is back', async () => {
  const page = await site.openAs(site.admin);
  await shows(region(page, 'Warehouses'), 'init_warehouse');
  mayMissAssets(page);
  await site.gateway.kill();
  await shows(page.getByRole('alert'), 'The gateway does not answer');
  await shows(region(page, 'Warehouses'), 'init_warehouse');
  await site.gateway.start();
  await button(page, 'Log in').waitFor();
});
