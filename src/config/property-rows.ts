import { showBackend } from './backend-url.js';
import { effectUnder } from './effects.js';
import type { LoadedConfig } from './load.js';
import { ANY_WAREHOUSE, forWarehouse } from './property.js';
import type { NamedProperty } from './property-names.js';
import { PROPERTIES } from './registry/index.js';

/** A row of `sluice.properties`. Passwords are masked; null stands for no value. */
export interface PropertyRow {
  readonly name: string;
  readonly type: string;
  readonly default_value: string | null;
  readonly value: string | null;
  /** `default`, `command line`, or `FILE:LINE`. */
  readonly source: string;
  readonly applies_to: string;
  readonly effect: string;
}

/** Every property, those of warehouses once for each warehouse; then the lines of a Trino server that the file has. */
export function propertyRows({ config, settings }: LoadedConfig): PropertyRow[] {
  const row = ({ name, property, warehouse }: NamedProperty, value = settings.get(name)?.shown): PropertyRow => ({
    name,
    type: property.type.name,
    default_value: property.default ?? null,
    value: value ?? property.default ?? null,
    source: settings.get(name)?.place ?? 'default',
    applies_to: property.appliesTo,
    effect: effectUnder({ name, property, warehouse }, config),
  });
  const registered = Object.entries(PROPERTIES).flatMap(([pattern, property]) => {
    if (!pattern.includes(ANY_WAREHOUSE)) return row({ name: pattern, property, warehouse: undefined });
    return [...config.warehouses.values()].map(({ name, backend }) =>
      row(
        { name: forWarehouse(pattern, name), property, warehouse: name },
        pattern === 'warehouse.NAME.url' ? showBackend(backend) : undefined,
      ),
    );
  });
  const serverLines = [...settings.values()].filter((each) => !each.warehouse && !Object.hasOwn(PROPERTIES, each.name));
  return [...registered, ...serverLines.map((line) => row(line))];
}
