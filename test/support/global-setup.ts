import { templateDataDir } from './postgres-template.js';
import { findOrInstall, POSTGRES, PSYCOPG } from './programs.js';

/** Installs what is missing once, before test files run side by side. */
export default async function setup(): Promise<void> {
  await templateDataDir(findOrInstall(POSTGRES));
  findOrInstall(PSYCOPG);
}
