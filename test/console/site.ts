import type pg from 'pg';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import type { Gateway, GatewayOptions } from '../support/gateway.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { startBrowser } from './browser.js';
import { type Account, logIn, visit } from './visit.js';

/** Nothing inline, nothing from elsewhere, and no markup made from strings. */
const STRICT_POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
  "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

export interface Site {
  readonly gateway: Gateway;
  readonly admin: Account;
  /** At the login form. */
  open(fragment?: string, options?: BrowserContextOptions): Promise<Page>;
  openAs(account: Account, fragment?: string, options?: BrowserContextOptions): Promise<Page>;
  /** A SQL client of the gateway, which lasts as long as the test. */
  connect(account: Account, config?: pg.ClientConfig): Promise<pg.Client>;
}

/** PostgreSQL, a gateway and a browser for the tests of a file. */
export function useSite(set: GatewayOptions['set'] = {}): Site {
  const stack = useStack({ set: { [POOL_SIZE]: 20, 'http-header.content-security-policy': STRICT_POLICY, ...set } });
  let browser: Browser;
  beforeAll(async () => {
    browser = await startBrowser();
  });
  afterAll(() => browser?.close());

  const open: Site['open'] = (fragment = '', options = {}) =>
    visit(browser, `http://${stack.gateway.host}:${stack.gateway.httpPort}/${fragment}`, options);
  return {
    get gateway() {
      return stack.gateway;
    },
    get admin() {
      return stack.gateway.login;
    },
    open,
    async openAs(account, fragment, options) {
      const page = await open(fragment, options);
      await logIn(page, account);
      return page;
    },
    async connect({ user, password }, config) {
      const client = await stack.gateway.connect({ user, password, ...config });
      onTestFinished(() => client.end());
      return client;
    },
  };
}

/** Sends a statement without waiting for it. The promise gives its SQLSTATE, or `ok`. */
export function outcomeOf(client: pg.Client, sql: string): Promise<string> {
  return client.query(sql).then(
    () => 'ok',
    (error: pg.DatabaseError) => error.code ?? error.message,
  );
}
