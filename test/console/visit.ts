import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { PATIENCE_MS } from '../support/wait.js';

export interface Account {
  readonly user: string;
  readonly password: string;
}

/** The browser reports each failed request as an error, and the pages deal with these themselves. */
const FAILED_API_CALL =
  /^Failed to load resource: (the server responded with a status of 4\d\d|net::ERR_(CONNECTION|EMPTY))/;

const FAILED_ASSET =
  /^Failed to load resource: net::|Failed to fetch dynamically imported module|Unable to preload CSS/;
const cutOff = new WeakSet<Page>();

/** Scripts, styles and fonts load when they are first needed, so the gateway's end can come before any of them. */
export function mayMissAssets(page: Page): void {
  cutOff.add(page);
}

/** Opens a new browser profile. The test fails if the page logs an error, breaks its policy or leaves the gateway. */
export async function visit(browser: Browser, url: string, options: BrowserContextOptions = {}): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(`It asked for ${request.url()}`);
  });
  page.on('console', (message) => {
    const isExpected = FAILED_API_CALL.test(message.text()) && message.location().url.includes('/api/');
    if (['error', 'warning'].includes(message.type()) && !isExpected) faults.push(message.text());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults.filter((fault) => !(cutOff.has(page) && FAILED_ASSET.test(fault)))).toEqual([]);
  });
  await page.goto(url);
  return page;
}

export async function submitLogin(page: Page, { user, password }: Account): Promise<void> {
  await page.getByLabel('User', { exact: true }).fill(user);
  await page.getByLabel('Password').fill(password);
  await button(page, 'Log in').click();
}

export async function logIn(page: Page, account: Account): Promise<void> {
  await submitLogin(page, account);
  await page.getByRole('navigation').waitFor();
}

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole('button', { name, exact: true });
export const region = (page: Page, name: string): Locator => page.getByRole('region', { name, exact: true });

export async function goTo(page: Page, name: string): Promise<void> {
  await page.getByRole('navigation').getByRole('link', { name }).click();
}

/** Waits until the element's text holds `text`. Any run of white space counts as one space. */
export async function shows(element: Locator, text: string | RegExp): Promise<void> {
  await expect.poll(async () => (await element.allInnerTexts()).join(' ').replace(/\s+/g, ' ')).toMatch(text);
}

export async function runInEditor(page: Page, sql: string): Promise<void> {
  await page.getByRole('textbox', { name: 'SQL' }).press('ControlOrMeta+a');
  await page.keyboard.insertText(sql);
  await button(page, 'Run').click();
}
