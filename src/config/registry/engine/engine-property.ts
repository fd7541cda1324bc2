import type { Property } from '../../property.js';
import type { ValueType } from '../../value-types.js';

export type Place = 'gateway' | 'trino' | 'duckdb' | 'postgres' | 'mysql';

/** One of openLooKeng's properties, which may act in several places. */
export interface EngineControl<T> extends Pick<Property<T>, 'type' | 'default' | 'whenUnset' | 'needsRestart'> {
  /** Its name in `SET` and as a queue property. */
  readonly sessionName?: string;
  /** What it does in each place, in whole sentences. An engine hears only of a value that is set. */
  readonly effects: Readonly<Partial<Record<Place, string>>>;
}

export const TITLES: Readonly<Record<Place, string>> = {
  gateway: 'Gateway',
  trino: 'Trino',
  duckdb: 'DuckDB',
  postgres: 'PostgreSQL',
  mysql: 'MySQL',
};

export function control<const C extends EngineControl<unknown>>(
  described: C & { readonly type: ValueType<unknown> },
): C & Pick<Property, 'appliesTo' | 'effect'> {
  const effects = Object.entries(described.effects).map(([place, effect]) => `${TITLES[place as Place]}: ${effect}`);
  return {
    whenUnset: "the engine's own default",
    ...described,
    appliesTo: appliesTo(Object.keys(described.effects) as Place[]),
    effect: effects.join(' '),
  };
}

/** The narrowest word that covers the places. What the gateway does itself, it does for every warehouse. */
function appliesTo(places: readonly Place[]): Property['appliesTo'] {
  if (places.includes('gateway')) return 'gateway';
  if (places.length === 1) return places[0] as Place;
  return places.every((place) => place === 'postgres' || place === 'mysql') ? 'server' : 'warehouse';
}
