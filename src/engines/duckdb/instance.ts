import { DuckDBInstance, quotedString } from '@duckdb/node-api';
import { fromDuckDb } from './errors.js';

export interface InstanceOptions {
  /** Undefined: in memory, and it never spills to disk. */
  readonly file?: string;
  readonly allowedDirectories?: readonly string[];
  /** Settings that the lock leaves free. Whoever names any must keep clients' SET statements from the instance. */
  readonly unlocked?: readonly string[];
  /** Further DuckDB options, such as `threads` and `memory_limit`. */
  readonly settings?: Readonly<Record<string, string>>;
}

/**
 * Opens an instance whose SQL cannot load extensions, change settings other than the time zone and search path,
 * or reach files outside the allowed folders. DuckDB exempts the database's own files: see `checkFileAccess`.
 */
export async function openLockedInstance(options: InstanceOptions = {}): Promise<DuckDBInstance> {
  let instance: DuckDBInstance | undefined;
  try {
    instance = await DuckDBInstance.create(options.file ?? ':memory:', {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      allow_community_extensions: 'false',
      allow_persistent_secrets: 'false',
      // Any user can read the settings, and an empty one would show HTTP_PROXY with its password.
      http_proxy: 'none',
      ...(options.file === undefined ? { temp_directory: '' } : {}),
      ...options.settings,
    });
    const connection = await instance.connect();
    // The order matters: each of the last two freezes what comes before it.
    await connection
      .run(`
        SET GLOBAL integer_division = true;
        SET GLOBAL default_null_order = 'nulls_last_on_asc_first_on_desc';
        SET GLOBAL preserve_identifier_case = false;
        SET GLOBAL TimeZone = 'UTC';
        SET GLOBAL allowed_directories = [${(options.allowedDirectories ?? []).map(quotedString).join(', ')}];
        SET GLOBAL allowed_configs = [${['TimeZone', 'search_path', ...(options.unlocked ?? [])].map(quotedString)}];
        SET GLOBAL enable_external_access = false;
        SET GLOBAL lock_configuration = true`)
      .finally(() => connection.closeSync());
    return instance;
  } catch (error) {
    instance?.closeSync();
    throw fromDuckDb(error);
  }
}
