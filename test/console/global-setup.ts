import { templateDataDir } from '../support/postgres-template.js';
import { findOrInstall, POSTGRES } from '../support/programs.js';
import { CHROMIUM } from './browser.js';

/** Installs what is missing once, before test files run side by side. */
export default async function setup(): Promise<void> {
  findOrInstall(CHROMIUM);
  await templateDataDir(findOrInstall(POSTGRES));
}
