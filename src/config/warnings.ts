import { resolve } from 'node:path';
import type { Config } from './config.js';
import { contains } from './paths.js';
import type { Property } from './property.js';
import { about, type Settings } from './settings.js';

/** Why a property does nothing under this configuration, as a sentence; undefined if it does something. */
export function whyNoEffect({ appliesTo, effect }: Property, config: Config): string | undefined {
  if (appliesTo === 'nothing') return effect;
  if (appliesTo !== 'postgres' && appliesTo !== 'duckdb') return undefined;
  if ([...config.warehouses.values()].some(({ backend }) => backend.kind === appliesTo)) return undefined;
  return `Has no effect, because no warehouse is ${appliesTo === 'duckdb' ? 'DuckDB' : 'PostgreSQL'}.`;
}

export function findWarnings(config: Config, settings: Settings, file: string | undefined): string[] {
  const warnings: string[] = [];
  for (const { name, property } of settings.values()) {
    const reason = whyNoEffect(property, config);
    if (reason !== undefined) warnings.push(about(settings, name, reason));
  }
  if (config.auth.hbaFile === undefined && !/^(localhost|127\.[\d.]+|::1)$/i.test(config.host)) {
    const message =
      "Clients can connect from other machines, and a server sees only the gateway's address, " +
      'so its host rules do not apply to them. Set auth.hba-file.';
    warnings.push(about(settings, 'host', message));
  }
  for (const path of [file && resolve(file), config.auth.usersFile, config.auth.hbaFile, config.tls.keyFile]) {
    if (path && config.embedded.allowedDirectories.some((directory) => contains(directory, path))) {
      warnings.push(about(settings, 'embedded.allowed-directories', `SQL on DuckDB can read and replace ${path}.`));
    }
  }
  return warnings;
}
