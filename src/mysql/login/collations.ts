import { MysqlError } from '../protocol/errors.js';

/** utf8mb4_general_ci, which every server has. */
export const UTF8MB4 = 45;

export interface Collation {
  readonly name: string;
  readonly charset: string;
}

/** The names that `TextDecoder` has for MySQL's character sets, where they differ. */
const ENCODINGS: Readonly<Record<string, string>> = {
  cp932: 'sjis',
  eucjpms: 'euc-jp',
  euckr: 'euc-kr',
  koi8u: 'koi8-u',
  koi8r: 'koi8-r',
  latin7: 'iso-8859-13',
  macroman: 'macintosh',
  tis620: 'tis-620',
  ujis: 'euc-jp',
};

/** The name of a user, database or program. */
export function decodeName(bytes: Buffer, { charset }: Collation): string {
  if (charset.startsWith('utf8') || bytes.every((byte) => byte < 0x80)) return bytes.toString();
  try {
    return new TextDecoder(ENCODINGS[charset] ?? charset).decode(bytes);
  } catch {
    return bytes.toString();
  }
}

/** A server cannot parse statements in a character set in which ASCII takes more than a byte. */
export function checkClientCharset({ charset }: Collation): void {
  if (!/^(ucs2|utf16|utf32)/.test(charset)) return;
  throw new MysqlError(1231, '42000', `Variable 'character_set_client' can't be set to the value of '${charset}'`);
}
