import { buildConfig } from './build-config.js';
import type { Config } from './config.js';
import { ConfigError } from './config-error.js';
import { crossCheck } from './cross-checks.js';
import { keepRunningValues } from './keep-running.js';
import { type ReadSettings, readSettings } from './read-settings.js';
import { about, type Settings } from './settings.js';
import { findWarnings } from './warnings.js';

export { ConfigError };

export interface ConfigSource {
  readonly file?: string;
  /** From the command line. They beat the file, and a later one beats an earlier one. */
  readonly overrides: readonly (readonly [name: string, value: string])[];
}

export interface LoadedConfig {
  readonly config: Config;
  readonly warnings: readonly string[];
  readonly settings: Settings;
}

/** Throws a `ConfigError` that lists every problem. */
export function loadConfig(source: ConfigSource): LoadedConfig {
  return assemble(readSettings(source), source);
}

/** Reads the source again. A change that needs a restart becomes a warning. Throws `ConfigError`. */
export function reloadConfig(source: ConfigSource, running: LoadedConfig): LoadedConfig {
  const { settings, warnings } = keepRunningValues(loadConfig(source).settings, running.settings);
  const loaded = assemble({ settings, problems: [], rejected: new Set() }, source);
  return { ...loaded, warnings: [...loaded.warnings, ...warnings] };
}

function assemble({ settings, problems, rejected }: ReadSettings, source: ConfigSource): LoadedConfig {
  const config = buildConfig(settings);
  const conflicts = crossCheck(config, settings)
    // A rejected value has been replaced by its default, which would give a second, misleading message.
    .filter(({ names }) => !names.some((name) => rejected.has(name)))
    .map(({ names, reason }) => about(settings, names.find((name) => settings.has(name)) ?? names[0], reason));
  if (problems.length + conflicts.length > 0) throw new ConfigError([...problems, ...conflicts]);
  return { config, settings, warnings: findWarnings(config, settings, source.file) };
}
