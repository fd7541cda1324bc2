import { forWarehouse, type Property, type ValueOf } from './property.js';
import type { NamedProperty } from './property-names.js';
import { PROPERTIES, type PropertyName, type Registry } from './registry/index.js';

/** A property that the user has set. */
export interface Setting extends NamedProperty {
  readonly value: unknown;
  /** The value in a form that is safe to print. */
  readonly shown: string;
  /** `FILE:LINE`, or `command line`. */
  readonly place: string;
}

/** By name, in the order in which they were written. */
export type Settings = ReadonlyMap<string, Setting>;

/** The value that is set, else the default. */
export function readValue<Name extends PropertyName>(
  settings: Settings,
  pattern: Name,
  warehouse = '',
): ValueOf<Registry[Name]> {
  const value = settings.get(forWarehouse(pattern, warehouse))?.value ?? defaultValue(PROPERTIES[pattern] as Property);
  return value as ValueOf<Registry[Name]>;
}

export function defaultValue(property: Property): unknown {
  return property.default === undefined ? undefined : property.type.parse(property.default, process.cwd());
}

/** Starts a message with the name of a property and, if it is set, its place. */
export function about(settings: Settings, name: string, message: string): string {
  const place = settings.get(name)?.place;
  return `${place === undefined ? '' : `${place}: `}${name}: ${message}`;
}
