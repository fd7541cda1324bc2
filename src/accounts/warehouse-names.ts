import { type Config, FIRST_WAREHOUSE, type WarehouseConfig } from '../config/config.js';
import { EMBEDDED_USER } from './embedded-password.js';

export interface QualifiedName {
  readonly name: string;
  readonly warehouse: WarehouseConfig | undefined;
}

/** Splits `name@warehouse`. Unless such a warehouse exists, the `@` is part of the name. */
export function splitWarehouse(config: Config, text: string): QualifiedName {
  const at = text.lastIndexOf('@');
  const warehouse = at < 0 ? undefined : config.warehouses.get(text.slice(at + 1));
  return { name: warehouse ? text.slice(0, at) : text, warehouse };
}

export function firstWarehouse(config: Config): WarehouseConfig {
  return config.warehouses.get(FIRST_WAREHOUSE) as WarehouseConfig;
}

/** An admin's name counts only where it means the same account: two servers may each have their own `alice`. */
export function isAdmin(config: Config, warehouse: WarehouseConfig, user: string): boolean {
  if (user === (warehouse.backend.kind === 'postgres' ? warehouse.backend.user : EMBEDDED_USER)) return true;
  return config.admins.some((entry) => {
    const admin = splitWarehouse(config, entry);
    const home = admin.warehouse ?? firstWarehouse(config);
    return admin.name === user && accountSource(config, home) === accountSource(config, warehouse);
  });
}

function accountSource(config: Config, { backend }: WarehouseConfig): string {
  return backend.kind === 'duckdb' || config.auth.method === 'file' ? 'users file' : `${backend.host}:${backend.port}`;
}
