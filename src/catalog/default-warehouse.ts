import type { Definitions } from '../admission/definitions.js';
import { type Config, FIRST_WAREHOUSE } from '../config/config.js';

/** Where a login that names no warehouse goes. A default that has left the configuration is passed over. */
export function defaultWarehouse(definitions: Definitions, { warehouses }: Config, user?: string): string {
  const chosen = [definitions.userDefaults.find((each) => each.user === user)?.warehouse, definitions.defaultWarehouse];
  return chosen.find((name) => name !== undefined && warehouses.has(name)) ?? FIRST_WAREHOUSE;
}
