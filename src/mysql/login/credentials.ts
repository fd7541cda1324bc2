import type { PlainSecret } from '../../accounts/secret.js';
import { sha1 } from './plugins.js';

/** The hex SHA-1 of a password. It logs in wherever that password is stored for `mysql_native_password`. */
export interface NativeKey {
  readonly kind: 'native-key';
  readonly key: string;
}

/** What a client's proof leaves the gateway with, to log in to servers. */
export type Credentials = PlainSecret | NativeKey;

export function passwordBytes({ password }: PlainSecret): Buffer {
  return Buffer.from(password, 'latin1');
}

export function nativeKeyOf(credentials: Credentials): Buffer {
  return credentials.kind === 'plain' ? sha1(passwordBytes(credentials)) : Buffer.from(credentials.key, 'hex');
}
