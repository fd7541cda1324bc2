/** Keys and salt are base64: a small Buffer would keep a whole slab alive for as long as its client. */
export interface ScramVerifier {
  readonly kind: 'scram';
  readonly iterations: number;
  readonly salt: string;
  readonly storedKey: string;
  readonly serverKey: string;
}

/** The password holds one character per byte. */
export interface PlainSecret {
  readonly kind: 'plain';
  readonly password: string;
}

/** The hex MD5 of the password followed by the user name. */
export interface Md5Secret {
  readonly kind: 'md5';
  readonly hash: string;
}

/** What a password is checked against. */
export type Secret = PlainSecret | Md5Secret | ScramVerifier;

const SCRAM = /^SCRAM-SHA-256\$([1-9]\d{0,8}):([A-Za-z0-9+/]+={0,2})\$([A-Za-z0-9+/]{43}=):([A-Za-z0-9+/]{43}=)$/;

export function plainSecret(password: string): PlainSecret {
  return { kind: 'plain', password: Buffer.from(password).toString('latin1') };
}

/** What `mysql_native_password` stores: a star and 40 hex digits. */
export function isNativeVerifier(text: string): boolean {
  return /^\*[0-9a-f]{40}$/i.test(text);
}

/** Reads a password in one of the forms that PostgreSQL stores. An empty one is no password. */
export function parseSecret(text: string): Secret | undefined {
  if (text === '') return undefined;
  if (/^md5[0-9a-f]{32}$/i.test(text)) return { kind: 'md5', hash: text.slice(3).toLowerCase() };
  if (!text.startsWith('SCRAM-SHA-256$')) return plainSecret(text);
  const [, iterations, salt, storedKey, serverKey] = SCRAM.exec(text) ?? [];
  if (!salt || !storedKey || !serverKey) throw new Error('the SCRAM verifier is damaged or cut short');
  return { kind: 'scram', iterations: Number(iterations), salt, storedKey, serverKey };
}
