import type { Backend, Config } from './config.js';
import { effectHere, isControl, whyIdle } from './engine-effects.js';
import type { Property } from './property.js';
import type { NamedProperty } from './property-names.js';
import { TITLES } from './registry/engine/engine-property.js';

const ENGINES: Readonly<Partial<Record<Property['appliesTo'], readonly Backend['kind'][]>>> = {
  server: ['postgres', 'mysql'],
  postgres: ['postgres'],
  mysql: ['mysql'],
  duckdb: ['duckdb'],
};

/** What a property does under this configuration, or why it does nothing. */
export function effectUnder(named: NamedProperty, config: Config): string {
  const { name, property } = named;
  return whyNoEffect(named, config) ?? (isControl(property) ? effectHere(name, property, config) : property.effect);
}

/** Why a property does nothing under this configuration, as a sentence; undefined if it does something. */
export function whyNoEffect({ name, property, warehouse }: NamedProperty, config: Config): string | undefined {
  if (isControl(property)) return whyIdle(name, property, config);
  if (property.appliesTo === 'nothing') return property.effect;
  const reason = wrongEngine(property, warehouse, config) ?? property.idleBecause?.(config, warehouse);
  return reason && `Has no effect, because ${reason}.`;
}

function wrongEngine(
  { appliesTo, alsoOnTrino }: Property,
  warehouse: string | undefined,
  config: Config,
): string | undefined {
  const kinds = ENGINES[appliesTo];
  if (kinds === undefined) return undefined;
  const concerned = [...config.warehouses.values()].filter(({ name }) => warehouse === undefined || name === warehouse);
  if (concerned.some(({ backend }) => kinds.includes(backend.kind) || (alsoOnTrino && backend.kind === 'trino')))
    return undefined;
  const engines = kinds.map((kind) => TITLES[kind]).join(' or ');
  return `${warehouse === undefined ? 'no warehouse is' : `${warehouse} is not`} ${engines}`;
}
