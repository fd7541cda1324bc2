import { storedName } from '../../accounts/stored-name.js';
import { splitWarehouse, usualWarehouse, wrongPort } from '../../accounts/warehouse-names.js';
import type { Config, WarehouseConfig } from '../../config/config.js';
import { GatewayError, SqlError } from '../../errors.js';
import { MessageReader } from '../protocol/reader.js';
import { negotiateProtocolVersion } from './messages.js';
import { parseOptions, settingName } from './startup-options.js';

export interface Startup {
  readonly user: string;
  readonly database: string;
  readonly warehouse: WarehouseConfig;
  readonly settings: ReadonlyMap<string, string>;
  /** To be sent first, when the client asked for more than protocol 3.0. */
  readonly negotiation: Buffer | undefined;
}

export function decodeStartup(packet: Buffer, config: Config, defaultWarehouse: (user: string) => string): Startup {
  const reader = new MessageReader(packet, 4);
  const [major, minor] = [reader.uint16(), reader.uint16()];
  if (major !== 3) {
    throw new GatewayError(
      'not-supported',
      `unsupported frontend protocol ${major}.${minor}: server supports 3.0 to 3.0`,
    );
  }
  const parameters = new Map<string, string>();
  for (let name = reader.cstring('latin1'); name !== ''; name = reader.cstring('latin1')) {
    parameters.set(name, reader.cstring('latin1'));
  }
  reader.finish();
  const extract = (name: string): string | undefined => {
    const value = parameters.get(name);
    parameters.delete(name);
    return value;
  };

  const user = storedName(utf8(extract('user')));
  if (user === '') throw new SqlError('28000', 'no PostgreSQL user name specified in startup packet');
  if (!/^(f(a(l(se?)?)?)?|no?|off?|0)$/i.test(extract('replication') ?? 'off')) {
    throw new GatewayError('not-supported', 'Sluice does not relay replication connections', {
      hint: 'Connect to the server directly.',
    });
  }
  const usual = usualWarehouse(config, defaultWarehouse(user), 'postgres');
  const { name, warehouse = usual } = splitWarehouse(config, utf8(extract('database')));
  if (warehouse.backend.kind === 'mysql') throw wrongPort(config, warehouse);
  const settings = parseOptions(extract('options') ?? '');
  const extensions: string[] = [];
  for (const [key, value] of parameters) {
    if (key.startsWith('_pq_.')) extensions.push(key);
    else settings.set(settingName(key), value);
  }
  const negotiation = minor > 0 || extensions.length > 0 ? negotiateProtocolVersion(extensions) : undefined;
  return { user, database: storedName(name) || user, warehouse, settings, negotiation };
}

function utf8(bytes = ''): string {
  return Buffer.from(bytes, 'latin1').toString();
}
