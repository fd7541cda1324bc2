import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { ConfigError, loadConfig } from '../../src/config/load.js';

export const dir = realpathSync(mkdtempSync(join(tmpdir(), 'sluice-config-')));
export const file = join(dir, 'sluice.properties');
afterAll(() => rmSync(dir, { recursive: true }));

export const env = (name: string) => `\${ENV:${name}}`;

export function source(content: string | Buffer, overrides: Record<string, string> = {}) {
  writeFileSync(file, content);
  return { file, overrides: Object.entries(overrides) };
}

export const load = (content: string | Buffer, overrides?: Record<string, string>) =>
  loadConfig(source(content, overrides));

/** The problems that loading reports, with the file's path shortened to `f`. */
export function problems(content: string | Buffer, overrides?: Record<string, string>): string[] {
  try {
    load(content, overrides);
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems.map((problem) => problem.replaceAll(file, 'f'));
  }
}
