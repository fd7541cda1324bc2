import { showBackend } from './backend-url.js';
import type { LoadedConfig } from './load.js';
import { ANY_WAREHOUSE, forWarehouse, type Property } from './property.js';
import { PROPERTIES } from './registry/index.js';
import { whyNoEffect } from './warnings.js';

/** A row of `sluice.properties`. Passwords are masked; null stands for no value. */
export interface PropertyRow {
  readonly name: string;
  readonly type: string;
  readonly default_value: string | null;
  readonly value: string | null;
  readonly applies_to: string;
  readonly effect: string;
}

/** Every property, those of warehouses once for each warehouse. */
export function propertyRows({ config, settings }: LoadedConfig): PropertyRow[] {
  const row = (name: string, property: Property, value = settings.get(name)?.shown): PropertyRow => ({
    name,
    type: property.type.name,
    default_value: property.default ?? null,
    value: value ?? property.default ?? null,
    applies_to: property.appliesTo,
    effect: whyNoEffect(property, config) ?? property.effect,
  });
  return Object.entries(PROPERTIES).flatMap(([pattern, property]) => {
    if (!pattern.includes(ANY_WAREHOUSE)) return row(pattern, property);
    return [...config.warehouses.values()].map(({ name, backend }) =>
      row(forWarehouse(pattern, name), property, pattern === 'warehouse.NAME.url' ? showBackend(backend) : undefined),
    );
  });
}
