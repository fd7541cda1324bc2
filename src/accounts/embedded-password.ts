import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceFile } from '../catalog/replace-file.js';
import type { Backend, Config } from '../config/config.js';

/** The built-in account of a DuckDB warehouse. */
export const EMBEDDED_USER = 'sluice';
export const EMBEDDED_DATABASE = 'sluice';

const FORMAT = 1;

/** Undefined when no warehouse needs it. */
export async function embeddedPasswordOf(config: Config): Promise<string | undefined> {
  if (![...config.warehouses.values()].some(({ backend }) => usesEmbeddedPassword(backend))) return undefined;
  return config.embedded.password || keptPassword(config.dataDir);
}

/** The password kept in the data directory, which is made on first use. */
export async function keptPassword(dataDir: string): Promise<string> {
  const file = join(dataDir, 'embedded-password.json');
  if (!existsSync(file)) {
    const content = JSON.stringify({ format: FORMAT, password: randomBytes(16).toString('hex') });
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    await replaceFile(file, `${content}\n`);
  }
  const password = passwordIn(await readFile(file, 'utf8'));
  if (password) return password;
  throw new Error(`${file} is damaged or from a newer release: delete it for a new password, or set embedded.password`);
}

function passwordIn(content: string): string | undefined {
  try {
    const { format, password } = JSON.parse(content);
    return format === FORMAT && typeof password === 'string' ? password : undefined;
  } catch {
    // The parser's message would quote the password.
    return undefined;
  }
}

/** A Trino without passwords still must not be open to whoever reaches the gateway. */
export function usesEmbeddedPassword(backend: Backend): boolean {
  return backend.kind === 'duckdb' || (backend.kind === 'trino' && backend.password === undefined);
}
