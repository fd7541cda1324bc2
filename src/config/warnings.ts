import { resolve } from 'node:path';
import type { Config } from './config.js';
import { urlOf } from './cross-checks.js';
import { effectUnder, whyNoEffect } from './effects.js';
import { isControl } from './engine-effects.js';
import { memoryBudgets, memoryLimitsOf } from './memory-limits.js';
import { contains } from './paths.js';
import { about, type Settings } from './settings.js';

/** For the log: where each of openLooKeng's properties that is set takes effect. The others are among the warnings. */
export function findEngineNotes(config: Config, settings: Settings): string[] {
  return [...settings.values()]
    .filter((setting) => isControl(setting.property) && whyNoEffect(setting, config) === undefined)
    .map((setting) => about(settings, setting.name, effectUnder(setting, config)));
}

export function findWarnings(config: Config, settings: Settings, file: string | undefined): string[] {
  const warnings = [...findOversizedLimits(config)];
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

/** A queue or a session can still lower the limit, so it is no error. */
function* findOversizedLimits(config: Config): Iterable<string> {
  for (const [warehouse, budget] of memoryBudgets(config)) {
    const wanted = memoryLimitsOf(config.engine, budget.isEmbedded)?.engine;
    if (!wanted || wanted.bytes <= budget.bytes) continue;
    yield `${wanted.cause} is more than warehouse ${warehouse} has (${budget.cause}), so it refuses every statement that does not lower it.`;
  }
}
