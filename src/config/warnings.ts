import { resolve } from 'node:path';
import type { Backend, Config } from './config.js';
import { urlOf } from './cross-checks.js';
import { contains } from './paths.js';
import type { Property } from './property.js';
import type { NamedProperty } from './property-names.js';
import { about, type Settings } from './settings.js';

const ENGINE_NAMES = { postgres: 'PostgreSQL', mysql: 'MySQL', duckdb: 'DuckDB', trino: 'Trino' } as const;
const ENGINES: Readonly<Partial<Record<Property['appliesTo'], readonly Backend['kind'][]>>> = {
  server: ['postgres', 'mysql'],
  postgres: ['postgres'],
  mysql: ['mysql'],
  duckdb: ['duckdb'],
};

/** Why a property does nothing under this configuration, as a sentence; undefined if it does something. */
export function whyNoEffect({ property, warehouse }: NamedProperty, config: Config): string | undefined {
  if (property.appliesTo === 'nothing') return property.effect;
  const reason = wrongEngine(property, warehouse, config) ?? property.idleBecause?.(config);
  return reason && `Has no effect, because ${reason}.`;
}

function wrongEngine({ appliesTo }: Property, warehouse: string | undefined, config: Config): string | undefined {
  const kinds = ENGINES[appliesTo];
  if (kinds === undefined) return undefined;
  const concerned = [...config.warehouses.values()].filter(({ name }) => warehouse === undefined || name === warehouse);
  if (concerned.some(({ backend }) => kinds.includes(backend.kind))) return undefined;
  const engines = kinds.map((kind) => ENGINE_NAMES[kind]).join(' or ');
  return `${warehouse === undefined ? 'no warehouse is' : `${warehouse} is not`} ${engines}`;
}

export function findWarnings(config: Config, settings: Settings, file: string | undefined): string[] {
  const warnings: string[] = [];
  for (const setting of settings.values()) {
    const reason = whyNoEffect(setting, config);
    if (reason !== undefined) warnings.push(about(settings, setting.name, reason));
  }
  for (const { name, backend } of config.warehouses.values()) {
    if (backend.kind !== 'duckdb' && backend.sslRootCert !== undefined && backend.sslMode === 'disable') {
      warnings.push(about(settings, urlOf(name), 'Its sslrootcert has no effect, because its sslmode is disable.'));
    }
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
