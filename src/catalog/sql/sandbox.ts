import { DuckDBInstance, quotedIdentifier, quotedString } from '@duckdb/node-api';
import { Runner } from '../../engines/duckdb/runner.js';
import type { ClientActivity } from '../activity.js';

const OPTIONS = {
  threads: '1',
  memory_limit: '768MiB',
  temp_directory: '',
  // Any user can read the settings. An empty value would stand for the default: the home folder, and HTTP_PROXY.
  secret_directory: 'none',
  http_proxy: 'none',
  allow_persistent_secrets: 'false',
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
  enable_external_file_cache: 'false',
  integer_division: 'true',
  default_null_order: 'nulls_last_on_asc_first_on_desc',
};

/**
 * An in-memory DuckDB for one account. It is given only what that account may see, so no SQL can find more in it, and
 * it loses its access to files for good before a client's SQL first runs.
 */
export class Sandbox {
  private isLocked = false;

  private constructor(
    private readonly instance: DuckDBInstance,
    readonly runner: Runner,
  ) {}

  static async open({ facts }: ClientActivity, version: string): Promise<Sandbox> {
    const identity = Object.entries({
      hg_version: `Sluice ${version}`,
      current_user: facts.user,
      session_user: facts.user,
      current_database: facts.database,
    }).map(([name, value]) => `CREATE MACRO ${quotedIdentifier(name)}() AS ${quotedString(value)}`);
    const instance = await DuckDBInstance.create(':memory:', OPTIONS);
    let runner: Runner | undefined;
    try {
      runner = new Runner(await instance.connect());
      await runner.run(`SET TimeZone = 'UTC'; CREATE SCHEMA hologres; CREATE SCHEMA sluice; CREATE TYPE jsonb AS JSON;
        ${identity.join('; ')}`);
      return new Sandbox(instance, runner);
    } catch (error) {
      await runner?.close();
      instance.closeSync();
      throw error;
    }
  }

  /** Makes it ready for a client's statement. */
  async seal(): Promise<void> {
    const lock = this.isLocked ? '' : 'SET enable_external_access = false; SET lock_configuration = true; ';
    await this.runner.run(`${lock}BEGIN READ ONLY`);
    this.isLocked = true;
  }

  async close(): Promise<void> {
    await this.runner.close();
    this.instance.closeSync();
  }
}
