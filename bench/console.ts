import type { Page } from 'playwright-core';
import { CHROMIUM, startBrowser } from '../test/console/browser.js';
import type { Postgres } from '../test/support/postgres.js';
import { findOrInstall } from '../test/support/programs.js';
import { alternate, type Plan } from './compare.js';
import { pointReads, type Work } from './loads.js';
import type { Result } from './report.js';
import { startSluice } from './sides.js';

const LOAD = pointReads(64, 'simple');
const RECORDED_MS = 6000;

/** Starts the console's work, and gives the function that stops it. */
type Watch = () => Promise<() => Promise<unknown>>;

/**
 * Point reads while an admin has the overview open, against the same gateway without. First the browser draws on the
 * benchmark's own cores. Then its requests are played again without it, as if it ran on the admin's machine.
 */
export async function openConsole(postgres: Postgres, plan: Plan): Promise<Result[]> {
  findOrInstall(CHROMIUM);
  const sluice = await startSluice(postgres);
  const browser = await startBrowser();
  const measure = async (name: string, watch: Watch): Promise<Result> => {
    const scenario = { name, load: LOAD, peer: 'no console', target: 0.95 };
    const closed = { pid: sluice.pid, stop: async (): Promise<void> => {} };
    const rounds = await alternate(scenario, plan, [{ ...closed }, closed], async (side, seconds): Promise<Work> => {
      const stop = side === closed ? undefined : await watch();
      return LOAD.run(postgres, sluice.endpoint, seconds).finally(stop);
    });
    return { scenario, rounds };
  };
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    await page.goto(sluice.consoleUrl);
    await page.getByLabel('User', { exact: true }).fill(postgres.login.user);
    await page.getByLabel('Password').fill(postgres.login.password);
    await page.getByRole('button', { name: 'Log in' }).click();
    await page.getByRole('navigation').waitFor();
    const replay = await recordRequests(page);
    const toggle = (): Promise<void> => page.getByRole('button', { name: /^(?:Pause|Resume) / }).click();
    await toggle();
    const beside = await measure('console, browser beside it', () => toggle().then(() => toggle));
    await browser.close();
    return [await measure('console, browser elsewhere', replay), beside];
  } finally {
    await browser.close();
    await sluice.stop();
  }
}

async function recordRequests(page: Page): Promise<Watch> {
  const urls: string[] = [];
  await page.waitForTimeout(RECORDED_MS / 2);
  page.on('request', (request) => urls.push(request.url()));
  await page.waitForTimeout(RECORDED_MS);
  page.removeAllListeners('request');
  if (urls.length === 0) throw new Error('The open console asked for nothing');
  const cookie = (await page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join('; ');
  const ask = async (url: string): Promise<void> => {
    const response = await fetch(url, { headers: { cookie } });
    if (!response.ok) throw new Error(`${url} answered ${response.status}`);
    await response.arrayBuffer();
  };
  return async () => {
    const asked: Promise<void>[] = [];
    const timer = setInterval(
      () => asked.push(ask(urls[asked.length % urls.length] as string)),
      RECORDED_MS / urls.length,
    );
    return () => {
      clearInterval(timer);
      return Promise.all(asked);
    };
  };
}
