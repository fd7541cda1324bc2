import { isAscii } from 'node:buffer';
import { TextDecoder } from 'node:util';

/** Client encodings in which the second byte of a character can look like a quote, a backslash or a letter. */
const ASCII_UNSAFE: ReadonlySet<string> = new Set(['SJIS', 'SHIFT_JIS_2004', 'BIG5', 'GBK', 'UHC', 'GB18030', 'JOHAB']);

/** PostgreSQL's names of encodings, with the labels that `TextDecoder` has for them. */
const LABELS: ReadonlyMap<string, string> = new Map([
  ...[874, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258].map(
    (page) => [`WIN${page}`, `windows-${page}`] as const,
  ),
  ...[1, 2, 3, 4, 9, 10, 13, 14, 15].map((part, index) => [`LATIN${index + 1}`, `iso-8859-${part}`] as const),
  ...[5, 6, 7, 8].map((part) => [`ISO_8859_${part}`, `iso-8859-${part}`] as const),
  ...Object.entries({
    WIN866: 'ibm866',
    KOI8R: 'koi8-r',
    KOI8U: 'koi8-u',
    SJIS: 'shift_jis',
    SHIFT_JIS_2004: 'shift_jis',
    BIG5: 'big5',
    GBK: 'gbk',
    EUC_CN: 'gbk',
    GB18030: 'gb18030',
    UHC: 'euc-kr',
    EUC_KR: 'euc-kr',
    EUC_JP: 'euc-jp',
    EUC_JIS_2004: 'euc-jp',
  }),
]);

const decoders = new Map<string, TextDecoder>();

export function isAsciiSafe(encoding: string): boolean {
  return encoding === 'UTF8' || !ASCII_UNSAFE.has(encoding);
}

/** The same length of bytes, in which every ASCII byte is an ASCII character. */
export function maskTrailBytes(bytes: Buffer, encoding: string): Buffer {
  if (isAsciiSafe(encoding) || isAscii(bytes)) return bytes;
  const masked = Buffer.from(bytes);
  const hasSingleByteKana = encoding === 'SJIS' || encoding === 'SHIFT_JIS_2004';
  for (let at = 0; at < masked.length - 1; at++) {
    const byte = masked[at] as number;
    if (byte >= 0x80 && !(hasSingleByteKana && byte >= 0xa1 && byte <= 0xdf)) masked[++at] = 0x80;
  }
  return masked;
}

export function decode(bytes: Buffer, encoding: string, start = 0, end = bytes.length): string {
  const label = LABELS.get(encoding);
  if (label === undefined || isAscii(bytes.subarray(start, end))) return bytes.toString('utf8', start, end);
  const decoder = decoders.get(label) ?? new TextDecoder(label);
  decoders.set(label, decoder);
  return decoder.decode(bytes.subarray(start, end));
}
