import { type Config, FIRST_WAREHOUSE, isServer, type WarehouseConfig } from '../config/config.js';
import { firstOfProtocol, type Protocol, protocolOf } from '../config/protocols.js';
import { accountsOf } from '../config/server-address.js';
import { GatewayError } from '../errors.js';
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

function firstWarehouse(config: Config): WarehouseConfig {
  return config.warehouses.get(FIRST_WAREHOUSE) as WarehouseConfig;
}

/** Where a login that names no warehouse goes: to `usual` if its protocol is this one, else to the first that is. */
export function usualWarehouse(config: Config, usual: string, protocol: Protocol): WarehouseConfig {
  const warehouse = config.warehouses.get(usual) ?? firstWarehouse(config);
  return protocolOf(warehouse.backend) === protocol ? warehouse : (firstOfProtocol(config, protocol) ?? warehouse);
}

/** The refusal for a client that came to the other protocol's port. */
export function wrongPort({ port, mysqlPort }: Config, { name, backend }: WarehouseConfig): GatewayError {
  const [protocol, property, number] =
    protocolOf(backend) === 'mysql' ? ['MySQL', 'mysql-port', mysqlPort] : ['PostgreSQL', 'port', port];
  const place = number === 0 ? `the gateway's ${property}` : `port ${number}`;
  return new GatewayError('not-supported', `warehouse "${name}" takes ${protocol} clients, on ${place}`);
}

/** An admin's name counts only where it means the same account: two servers may each have their own `alice`. */
export function isAdmin(config: Config, warehouse: WarehouseConfig, user: string): boolean {
  if (user === (warehouse.backend.kind === 'duckdb' ? EMBEDDED_USER : warehouse.backend.user)) return true;
  return config.admins.some((entry) => {
    const admin = splitWarehouse(config, entry);
    const home = admin.warehouse ?? firstWarehouse(config);
    return admin.name === user && accountSource(config, home) === accountSource(config, warehouse);
  });
}

function accountSource(config: Config, { backend }: WarehouseConfig): string {
  return isServer(backend) && config.auth.method !== 'file' ? accountsOf(backend) : 'users file';
}
