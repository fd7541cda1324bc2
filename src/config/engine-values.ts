import type { Property, ValueOf } from './property.js';
import { ENGINE_PROPERTIES } from './registry/engine/index.js';
import { defaultValue, type Settings } from './settings.js';

type EngineRegistry = typeof ENGINE_PROPERTIES;
export type EnginePropertyName = keyof EngineRegistry;

/**
 * The engine properties that are set, by their names in the file. Sizes are bytes, and durations milliseconds.
 * An object never changes, so what is derived from it can be cached by its identity.
 */
export type EngineValues = {
  readonly [Name in EnginePropertyName]?: ReturnType<EngineRegistry[Name]['type']['parse']>;
};

const DEFAULTS = Object.fromEntries(
  Object.entries<Property>(ENGINE_PROPERTIES).map(([name, property]) => [name, defaultValue(property)]),
);

export function readEngineValues(settings: Settings): EngineValues {
  const set = [...settings.values()].filter(({ name }) => Object.hasOwn(ENGINE_PROPERTIES, name));
  return Object.fromEntries(set.map(({ name, value }) => [name, value]));
}

/** For what the gateway does itself. An engine keeps its own default instead. */
export function valueOrDefault<Name extends EnginePropertyName>(
  values: EngineValues,
  name: Name,
): ValueOf<EngineRegistry[Name]> {
  return (values[name] ?? DEFAULTS[name]) as ValueOf<EngineRegistry[Name]>;
}
