import type { Locator, Page } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { ALICE, BOB } from '../support/stage.js';
import { outcomeOf, useSite } from './site.js';
import { button, logIn, region, shows } from './visit.js';

const site = useSite();

async function property(queue: string, key: string): Promise<string | undefined> {
  const sql = 'SELECT property_value FROM hologres.hg_query_queues WHERE query_queue_name = $1 AND property_key = $2';
  return (await site.gateway.query(sql, [queue, key]))[0]?.property_value;
}

/** A queue for all of alice's statements, until the test ends. */
async function queueForAlice(name: string, running: number, waiting: number): Promise<void> {
  await site.gateway.query('CALL hg_create_query_queue($1, $2, $3)', [name, running, waiting]);
  await site.gateway.query("CALL hg_create_classifier($1, 'from_alice')", [name]);
  await site.gateway.query("CALL hg_set_classifier_rule_condition_value($1, 'from_alice', 'user_name', 'alice')", [
    name,
  ]);
  onTestFinished(async () => void (await site.gateway.query('CALL hg_drop_query_queue($1)', [name])));
}

test('editing a queue shows its CALL first, explains a bad value, and takes effect', async () => {
  await queueForAlice('reports', 2, 10);
  const page = await site.openAs(site.admin, '#/queues');
  await button(page, 'Edit reports').click();
  const dialog = page.getByRole('dialog', { name: 'Edit reports' });
  await dialog.getByLabel('Run at once').fill('many');
  await button(dialog, 'Apply').click();
  await shows(dialog.getByRole('alert'), /max_concurrency.*whole number/);

  await dialog.getByLabel('Run at once').fill('5');
  await dialog.getByLabel('May wait').fill('');
  await shows(dialog, /CALL hg_set_query_queue_property\(.*'reports', 'max_concurrency', '5'\);/);
  await shows(dialog, /CALL hg_remove_query_queue_property\(.*'reports', 'max_queue_size'\);/);
  expect(await property('reports', 'max_concurrency')).toBe('2');

  await button(dialog, 'Apply').click();
  await shows(region(page, 'Queues').getByRole('row', { name: /^reports/ }), '0 of 5 0, no limit');
  expect([await property('reports', 'max_concurrency'), await property('reports', 'max_queue_size')]).toEqual([
    '5',
    '-1',
  ]);
});

test('a new queue and classifier decide where a pasted statement lands, and the page says why', async () => {
  const page = await site.openAs(site.admin, '#/queues');
  const dialog = page.getByRole('dialog');
  await button(page, 'New queue').click();
  await dialog.getByLabel('Name').fill('exports');
  await dialog.getByLabel('Weight').fill('0');
  await button(dialog, 'Create queue').click();
  // The queue was made before its weight was refused, so the second try must not make it again.
  await shows(dialog, 'The calls before the one that failed are in force');
  await dialog.getByLabel('Weight').fill('3');
  await button(dialog, 'Apply').click();
  await shows(region(page, 'Queues'), /exports no classifier yet weight 3/);

  await button(page, 'New classifier').click();
  await dialog.getByLabel('Name').fill('by_tool');
  await dialog.getByLabel('Condition 1', { exact: true }).selectOption('application_name');
  await dialog.getByLabel('Value 1').fill('exporter');
  await button(dialog, 'Create classifier').click();
  await shows(region(page, 'Classifiers'), 'by_tool application_name is exporter exports');

  const trial = region(page, 'Where would it land?');
  await trial.getByLabel('Statement').fill('SELECT count(*) FROM pg_class');
  await trial.getByLabel('From application').fill('shop');
  await button(trial, 'Find its queue').click();
  await shows(trial, /It lands in default_queue.*application_name is shop, not exporter/);

  // The empty name, which a client without one has, must outlive an edit of another line.
  await site.gateway.query("CALL hg_set_classifier_rule_condition_value('exports', 'by_tool', 'application_name', '')");
  await shows(region(page, 'Classifiers'), "by_tool application_name is exporter or '' exports");
  await button(page, 'Edit classifier by_tool').click();
  await dialog.getByLabel('Value 1').fill('shop');
  await button(dialog, 'Apply').click();
  await shows(region(page, 'Classifiers'), "by_tool application_name is '' or shop exports");
  await button(trial, 'Find its queue').click();
  await shows(trial, 'It lands in exports');

  await button(page, 'Drop exports').click();
  await button(dialog, 'Drop queue').click();
  await shows(region(page, 'Classifiers'), 'Everything goes to the default queue');
});

test('a running statement is found by a filter and cancelled, and its timeline tells the story', async () => {
  await queueForAlice('narrow', 1, 5);
  const [first, second, bob] = [await site.connect(ALICE), await site.connect(ALICE), await site.connect(BOB)];
  const page = await site.openAs(site.admin, '#/activity');
  const inFlight = region(page, 'In flight');
  const firstOutcome = outcomeOf(first, 'SELECT pg_sleep(600) AS first_in');
  const bobsOutcome = outcomeOf(bob, 'SELECT pg_sleep(600) AS bystander');
  await shows(inFlight, 'first_in');
  const secondOutcome = outcomeOf(second, 'SELECT pg_sleep(600) AS second_in');

  await page.getByRole('combobox', { name: 'Queue' }).selectOption('narrow');
  expect(page.url()).toContain('#/activity?queue=narrow');
  await shows(
    inFlight,
    /2 statements.*running SELECT pg_sleep\(600\) AS first_in.*waiting SELECT pg_sleep\(600\) AS second_in/,
  );
  await button(inFlight.getByRole('row', { name: /first_in/ }), 'Cancel…').click();
  await button(page, 'Cancel statement').click();
  expect(await firstOutcome).toBe('57014');

  await inFlight.getByRole('link', { name: /second_in/ }).click();
  const detail = page.getByRole('dialog', { name: 'Statement', exact: true });
  await shows(detail.getByRole('list', { name: 'Timeline' }), /Waited for .*admitted.*Running for/);
  await button(detail, 'Cancel…').click();
  await button(page, 'Cancel statement').click();
  expect(await secondOutcome).toBe('57014');
  await shows(detail.getByRole('list', { name: 'Timeline' }), /Waited for .*admitted.*Ran for .*cancelled/);

  const bobsRows = "SELECT pg_terminate_backend(pid) FROM hg_stat_activity WHERE usename = 'bob' AND state = 'active'";
  expect(await site.gateway.query(bobsRows)).toHaveLength(1);
  await bobsOutcome;
});

test('the overview names the statement that clogs a queue, and blocks and cancels it from there', async () => {
  await queueForAlice('clogged', 1, 10);
  const clients = await Promise.all([1, 2, 3].map(() => site.connect(ALICE, { application_name: 'exporter' })));
  const outcomes = clients.map((client) => outcomeOf(client, 'SELECT pg_sleep(600) AS clog'));
  const page = await site.openAs(site.admin);
  // More of these wait than of the clog, and they are not to blame.
  const victims = await Promise.all([1, 2, 3, 4].map(() => site.connect(ALICE)));
  const victimsOutcomes = victims.map((client) => outcomeOf(client, 'SELECT count(*) AS victim FROM pg_class'));
  const verdict = region(page, 'What is happening now');
  await shows(
    verdict,
    /piling up in queue clogged 1 running of 1 allowed, 6 waiting.*3 in flight from exporter, as user alice.*clog/,
  );

  await button(verdict, 'Limit this statement').click();
  await page.getByLabel('Block it').check();
  await shows(page.getByRole('dialog'), /CALL hg_set_classifier_rule_condition_value\(.*'digest', '[0-9a-f]{32}'\)/);
  await button(page, 'Block').click();
  await shows(page.getByRole('status'), 'Applied');
  expect(await outcomeOf(await site.connect(BOB), 'SELECT pg_sleep(0) AS clog')).toBe('53000');

  await button(region(page, 'Heaviest statements').getByRole('row', { name: /clog alice/ }), 'Cancel…').click();
  await button(page, 'Cancel statements').click();
  expect(await Promise.all(outcomes)).toEqual(['57014', '57014', '57014']);
  expect(await Promise.all(victimsOutcomes)).toEqual(['ok', 'ok', 'ok', 'ok']);
});

test('a client that is idle in a transaction is listed, and can be disconnected', async () => {
  const client = await site.connect(BOB);
  await client.query('BEGIN; SELECT 1 AS forgotten');
  const page = await site.openAs(site.admin, '#/activity');
  await button(region(page, 'Idle in a transaction').getByRole('row', { name: /forgotten/ }), 'Disconnect…').click();
  await button(page, 'Disconnect').click();
  await expect.poll(() => outcomeOf(client, 'SELECT 1')).not.toBe('ok');
});

async function tabTo(page: Page, target: Locator, key = 'Tab'): Promise<void> {
  await target.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await hasFocus(target)) return;
    await page.keyboard.press(key);
  }
  throw new Error(`${key} does not reach ${target}`);
}

const hasFocus = (target: Locator): Promise<boolean> => target.evaluate((element) => element.matches(':focus'));

test('the keyboard alone logs in, edits a queue and runs SQL', async () => {
  await queueForAlice('typed', 2, 10);
  const page = await site.open();
  const { keyboard } = page;
  await button(page, 'Log in').waitFor();
  await keyboard.type(site.admin.user);
  await keyboard.press('Tab');
  await keyboard.type(`${site.admin.password}\n`);

  const link = (name: string): Locator => page.getByRole('navigation').getByRole('link', { name });
  await tabTo(page, link('Queues'), 'Shift+Tab');
  await keyboard.press('Enter');
  await shows(page.getByRole('heading', { level: 1 }), 'Queues');
  const edit = button(page, 'Edit typed');
  await tabTo(page, edit);
  await keyboard.press('Enter');
  await expect.poll(() => hasFocus(page.getByLabel('Run at once'))).toBe(true);
  await keyboard.press('Escape');
  await expect.poll(() => hasFocus(edit)).toBe(true);

  await keyboard.press('Enter');
  // Opened again within one frame, it must not be closed by the late news of the Escape.
  for (let times = 0; times < 5; times++) {
    await expect.poll(() => hasFocus(page.getByLabel('Run at once'))).toBe(true);
    await Promise.all([keyboard.press('Escape'), keyboard.press('Enter')]);
  }
  await expect.poll(() => hasFocus(page.getByLabel('Run at once'))).toBe(true);
  await keyboard.press('ControlOrMeta+a');
  await keyboard.type('7\n');
  await expect.poll(() => property('typed', 'max_concurrency')).toBe('7');
  await expect.poll(() => hasFocus(edit)).toBe(true);

  await tabTo(page, link('SQL'), 'Shift+Tab');
  await keyboard.press('Enter');
  await tabTo(page, page.getByRole('textbox', { name: 'SQL' }));
  await keyboard.type('SELECT 6 * 7 AS answer');
  await keyboard.press('ControlOrMeta+Enter');
  await shows(region(page, 'Rows'), /answer .* 42/);
  await tabTo(page, page.getByRole('link', { name: 'Download CSV' }));
});

test('a hidden tab and a paused page ask for nothing', async () => {
  const page = await site.open();
  await page.clock.install();
  await logIn(page, site.admin);
  await shows(region(page, 'Charts'), 'Running');
  let requests = 0;
  page.on('request', (request) => (requests += Number(request.url().includes('/api/'))));
  const requestsInAMinute = async (): Promise<number> => {
    // A request of the test's own, which any that the page has begun must come before.
    const settle = (): Promise<unknown> => page.evaluate("fetch('healthz').then((response) => response.text())");
    await settle();
    const before = requests;
    await page.clock.runFor(60_000);
    await settle();
    return requests - before;
  };
  // A headless browser has no way to hide a tab.
  const setVisibility = (state: string): Promise<unknown> =>
    page.evaluate(`Object.defineProperty(document, 'visibilityState', { value: '${state}', configurable: true });
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))`);

  await setVisibility('hidden');
  expect(await requestsInAMinute()).toBe(0);
  await setVisibility('visible');
  expect(await requestsInAMinute()).toBeGreaterThan(0);
  await button(page, 'Pause updates').click();
  expect(await requestsInAMinute()).toBe(0);
});
