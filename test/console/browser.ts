import { existsSync } from 'node:fs';
import { type Browser, chromium } from 'playwright-core';
import { locate, onPath, type Program } from '../support/programs.js';

export const CHROMIUM: Program = {
  name: 'chromium',
  debian: ['chromium'],
  conda: [],
  find: () =>
    [
      ...['chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath),
      '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
    ].find((file) => existsSync(file)),
};

export function startBrowser(): Promise<Browser> {
  // Playwright itself switches off the browser's other traffic to the internet.
  return chromium.launch({ executablePath: locate(CHROMIUM), args: ['--disable-gpu', '--disable-quic'] });
}
