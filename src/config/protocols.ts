import type { Backend, Config, WarehouseConfig } from './config.js';

export type Protocol = 'postgres' | 'mysql';

/** What the clients of such a warehouse speak. */
export function protocolOf({ kind }: Backend): Protocol {
  return kind === 'mysql' ? 'mysql' : 'postgres';
}

/** In the order of the configuration. Undefined: no warehouse is reached over that protocol. */
export function firstOfProtocol({ warehouses }: Config, protocol: Protocol): WarehouseConfig | undefined {
  return [...warehouses.values()].find(({ backend }) => protocolOf(backend) === protocol);
}
