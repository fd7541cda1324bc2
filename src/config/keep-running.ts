import { isDeepStrictEqual } from 'node:util';
import { buildConfig } from './build-config.js';
import type { Backend } from './config.js';
import { urlOf } from './cross-checks.js';
import { PROPERTIES } from './registry/index.js';
import { about, defaultValue, type Setting, type Settings } from './settings.js';

export interface Kept {
  readonly settings: Settings;
  readonly warnings: readonly string[];
}

/** The wanted settings, with every change that needs a restart undone. */
export function keepRunningValues(wanted: Settings, running: Settings): Kept {
  const settings = new Map<string, Setting>(wanted);
  const warnings: string[] = [];
  const restore = (name: string): void => {
    const setting = running.get(name);
    if (setting === undefined) settings.delete(name);
    else settings.set(name, setting);
  };

  for (const [name, property] of Object.entries(PROPERTIES)) {
    if (!property.needsRestart) continue;
    const [next, current] = [wanted, running].map((each) => each.get(name)?.value ?? defaultValue(property));
    if (isDeepStrictEqual(next, current)) continue;
    restore(name);
    warnings.push(about(wanted, name, 'The change needs a restart; until then the running value stays.'));
  }

  const next = buildConfig(settings).warehouses;
  const current = buildConfig(running).warehouses;
  const listensForMysql = [...current.values()].some(({ backend }) => backend.kind === 'mysql');
  for (const warehouse of new Set([...current.keys(), ...next.keys()])) {
    const [to, from] = [next.get(warehouse)?.backend, current.get(warehouse)?.backend];
    const obstacle = whyRestart(from, to, listensForMysql);
    if (obstacle === undefined) continue;
    for (const setting of [...wanted.values(), ...running.values()]) {
      if (setting.warehouse === warehouse) restore(setting.name);
    }
    warnings.push(about(wanted, urlOf(warehouse), obstacle));
  }
  return { settings, warnings };
}

function whyRestart(from: Backend | undefined, to: Backend | undefined, listensForMysql: boolean): string | undefined {
  if (isDeepStrictEqual(to, from)) return undefined;
  if (to?.kind === 'duckdb' || from?.kind === 'duckdb') {
    return 'Adding, changing or removing a DuckDB warehouse needs a restart.';
  }
  if (to?.kind !== 'mysql' || listensForMysql) return undefined;
  return 'Adding the first MySQL warehouse needs a restart, which opens mysql-port.';
}
