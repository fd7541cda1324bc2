import iconv from 'iconv-lite';

/** How a client's text travels. */
export interface Charset {
  /** The id of a collation of it that both MySQL and MariaDB know. */
  readonly collation: number;
  /** A character that the set lacks becomes `?`, as on a server. */
  encode(text: string): Buffer;
  decode(bytes: Buffer): string;
}

const UTF8MB4: Charset = {
  collation: 45,
  encode: (text): Buffer => Buffer.from(text),
  decode: (bytes): string => bytes.toString(),
};
const UTF8MB3: Charset = {
  ...UTF8MB4,
  collation: 33,
  encode: (text): Buffer => Buffer.from(text.replace(/[\u{10000}-\u{10ffff}]/gu, '?')),
};

const LEGACY: Readonly<Record<string, readonly [collation: number, encoding: string]>> = {
  ascii: [11, 'ascii'],
  big5: [1, 'big5'],
  cp1250: [26, 'cp1250'],
  cp1251: [51, 'cp1251'],
  cp1256: [57, 'cp1256'],
  cp1257: [59, 'cp1257'],
  cp850: [4, 'cp850'],
  cp852: [40, 'cp852'],
  cp866: [36, 'cp866'],
  cp932: [95, 'cp932'],
  eucjpms: [97, 'eucjp'],
  euckr: [19, 'euckr'],
  gb18030: [248, 'gb18030'],
  gb2312: [24, 'gb2312'],
  gbk: [28, 'gbk'],
  greek: [25, 'iso88597'],
  hebrew: [16, 'iso88598'],
  koi8r: [7, 'koi8r'],
  koi8u: [22, 'koi8u'],
  latin1: [8, 'cp1252'],
  latin2: [9, 'iso88592'],
  latin5: [30, 'iso88599'],
  latin7: [41, 'iso885913'],
  macroman: [39, 'macroman'],
  sjis: [13, 'shiftjis'],
  tis620: [18, 'tis620'],
  ujis: [12, 'eucjp'],
};

const CHARSETS: ReadonlyMap<string, Charset> = new Map([
  ['utf8', UTF8MB3],
  ['utf8mb3', UTF8MB3],
  ...Object.entries(LEGACY).map(([name, [collation, encoding]]): [string, Charset] => [
    name,
    {
      collation,
      encode: (text): Buffer => iconv.encode(text, encoding),
      decode: (bytes): string => iconv.decode(bytes, encoding),
    },
  ]),
]);

/** `binary` asks for no conversion. It and the few sets that we cannot write get UTF-8, labelled as such. */
export function charsetNamed(name: string): Charset {
  return CHARSETS.get(name) ?? UTF8MB4;
}
