import type { Config } from './config.js';
import type { ValueType } from './value-types.js';

export interface Property<T = unknown> {
  readonly type: ValueType<T>;
  /** Written as it would be in a file. */
  readonly default?: string;
  /** What a property with no default does when it is not set. */
  readonly whenUnset?: string;
  /** Where the property takes effect. `server` is a PostgreSQL or MySQL warehouse; `trino`, a Trino cluster's folders. */
  readonly appliesTo: 'gateway' | 'warehouse' | 'server' | 'postgres' | 'mysql' | 'duckdb' | 'trino' | 'nothing';
  /** Trino warehouses use it too. */
  readonly alsoOnTrino?: true;
  /** What it does there, in whole sentences. */
  readonly effect: string;
  /** Completes "Has no effect, because …" where other properties switch this one off. */
  idleBecause?(config: Config, warehouse?: string): string | undefined;
  /** A reload leaves its value alone. */
  readonly needsRestart?: boolean;
}

export type PropertyGroup = Readonly<Record<string, Property>>;

/** The type of a property's value, which can be missing only if there is no default. */
export type ValueOf<P extends Property> =
  ReturnType<P['type']['parse']> | (P extends { readonly default: string } ? never : undefined);

/** Stands for a warehouse's name in the name of a property. */
export const ANY_WAREHOUSE = 'NAME';

export function forWarehouse(pattern: string, warehouse: string): string {
  return pattern.replace(`.${ANY_WAREHOUSE}.`, () => `.${warehouse}.`);
}
