import { DuckDBInstance, quotedIdentifier, quotedString } from '@duckdb/node-api';
import { Runner } from '../../engines/duckdb/runner.js';
import type { ClientActivity } from '../activity.js';

const OPTIONS = {
  threads: '1',
  memory_limit: '768MiB',
  temp_directory: '',
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
  enable_external_file_cache: 'false',
  integer_division: 'true',
  default_null_order: 'nulls_last_on_asc_first_on_desc',
};

/**
 * An in-memory DuckDB for one statement of one client. It is given only what that client may see, so no SQL can
 * find more in it, and it loses its access to files before the client's SQL runs.
 */
export async function withSandbox<T>(
  fill: (runner: Runner) => Promise<void>,
  use: (runner: Runner) => Promise<T>,
): Promise<T> {
  const instance = await DuckDBInstance.create(':memory:', OPTIONS);
  let runner: Runner | undefined;
  try {
    runner = new Runner(await instance.connect());
    await runner.run(`SET TimeZone = 'UTC'; CREATE SCHEMA hologres; CREATE SCHEMA sluice; CREATE TYPE jsonb AS JSON`);
    await fill(runner);
    await runner.run('SET enable_external_access = false; SET lock_configuration = true; BEGIN READ ONLY');
    return await use(runner);
  } finally {
    await runner?.close();
    instance.closeSync();
  }
}

/** SQL that defines the functions by which a statement asks who and where it is. */
export function identityMacros({ pid, facts }: ClientActivity, version: string): string {
  const values = {
    hg_version: quotedString(`Sluice ${version}`),
    pg_backend_pid: `${pid}::INTEGER`,
    current_user: quotedString(facts.user),
    session_user: quotedString(facts.user),
    current_database: quotedString(facts.database),
  };
  return Object.entries(values)
    .map(([name, value]) => `CREATE MACRO ${quotedIdentifier(name)}() AS ${value}`)
    .join('; ');
}
