import { expect, onTestFinished, test } from 'vitest';
import { addressOf, OWN, startRig } from '../servers/rig.js';
import { startRedis } from '../support/redis.js';
import { startBrowser } from './browser.js';
import { button, goTo, logIn, region, shows, visit } from './visit.js';

test('the Cluster page shows the gateways and the servers, and cancels a statement on another gateway', async () => {
  const [rig, redis, browser] = await Promise.all([startRig('postgres', 2), startRedis(), startBrowser()]);
  onTestFinished(async () => void (await Promise.all([rig.stop(), redis.stop(), browser.close()])));
  const start = (name) =>
    rig.gateway({ 'cluster.redis-url': redis.url(), 'cluster.gateway-name': name, [`${OWN}.reads`]: 'replicas' });
  const [here, there] = [await start('here'), await start('there')];
  await rig.replicas[1].kill();
  const reply = (await rig.connect(there)).query('SELECT pg_sleep(60) FROM notes').catch((error) => error);
  const page = await visit(browser, `http://${here.host}:${here.httpPort}/`);
  await logIn(page, here.login);
  await shows(page.getByRole('main'), '1 of the 3 servers of warehouse init_warehouse are down or behind');
  await goTo(page, 'Cluster');
  await shows(region(page, 'Gateways'), /here this one.*there/);
  await shows(
    region(page, 'Servers'),
    new RegExp(`primary.*replica.*${addressOf(rig.replicas[1])}.*ECONNREFUSED.*down`),
  );
  await shows(region(page, 'Statements'), /pg_sleep.* there alice/);
  await region(page, 'Statements').getByRole('button', { name: 'Cancel' }).click();
  await button(page.getByRole('dialog'), 'Cancel statement').click();
  expect((await reply).code).toBe('57014');
});
