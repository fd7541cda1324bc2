import { expect, test } from 'vitest';
import { ALICE, BOB } from '../support/stage.js';
import { outcomeOf, useSite } from './site.js';
import { button, goTo, region, shows } from './visit.js';

const site = useSite();

test('an idle lock holder is named on the overview and in the tree, and disconnecting it frees the waiters', async () => {
  await site.gateway.query(
    'CREATE TABLE posts (id int PRIMARY KEY, views int, title text); GRANT ALL ON posts TO PUBLIC',
  );
  await site.gateway.query('INSERT INTO posts VALUES (1, 0)');
  const holder = await site.connect(BOB, { application_name: 'back-office' });
  await holder.query("BEGIN; UPDATE posts SET title = 'forgotten' WHERE id = 1");
  const readers = await Promise.all(Array.from({ length: 8 }, () => site.connect(ALICE)));
  const outcomes = readers.map((client) => outcomeOf(client, 'UPDATE posts SET views = views + 1 WHERE id = 1'));

  const page = await site.openAs(site.admin, '#/hot-rows');
  await shows(
    region(page, 'Lock waits'),
    /8 waiting for .*posts.* bob back-office.* holds the lock idle.*forgotten.* alice .*waiting/,
  );
  await goTo(page, 'Overview');
  const verdict = region(page, 'What is happening now');
  await shows(verdict, /8 transactions blocked on .*posts.*Held by back-office, as user bob.*forgotten/);
  await button(verdict, 'Disconnect…').click();
  await button(page, 'Disconnect').click();
  expect(new Set(await Promise.all(outcomes))).toEqual(new Set(['ok']));
  expect(await site.gateway.query('SELECT views, title FROM posts')).toEqual([{ views: 8, title: null }]);

  await goTo(page, 'Hot rows');
  await shows(region(page, 'Busiest rows'), /posts id = 1 .* \d\.\d to 1 /);
});

test("a counter's strategy is switched, with its CALL shown, and switched back with the total kept", async () => {
  await site.gateway.query(
    'CREATE TABLE likes (id int PRIMARY KEY, n bigint NOT NULL); INSERT INTO likes VALUES (1, 0)',
  );
  const increment = 'UPDATE likes SET n = n + 1 WHERE id = 1';
  const clients = await Promise.all(Array.from({ length: 8 }, () => site.connect(site.admin)));
  const burst = (): Promise<unknown> => Promise.all(clients.map((client) => client.query(increment)));
  for (let round = 0; round < 5; round++) await burst();

  const page = await site.openAs(site.admin, '#/hot-rows');
  const dialog = page.getByRole('dialog', { name: 'Strategy for likes.n' });
  const counters = region(page, 'Counters with a strategy of their own');
  await button(region(page, 'Busiest rows').getByRole('row', { name: /^likes/ }), 'Switch strategy…').click();
  await dialog.getByRole('radio', { name: /^window/ }).check();
  await dialog.getByLabel('Write every (ms)').fill('300');
  await shows(dialog, /CALL sluice\.set_counter_strategy\(.*likes.*'window', '\{"window_ms":300\}'\)/);
  await button(dialog, 'Apply').click();
  await shows(counters, /likes\.n .* window window_ms = 300/);
  await burst();

  await button(counters, 'Switch strategy…').click();
  await dialog.getByRole('radio', { name: /^merge/ }).check();
  await button(dialog, 'Apply').click();
  await counters.waitFor({ state: 'detached' });
  expect(await site.gateway.query('SELECT sum(n)::int AS total FROM likes')).toEqual([{ total: 48 }]);
});
