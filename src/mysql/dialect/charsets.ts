import { isAscii } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { words } from '../../statement/words.js';

export const BLANK = 1;
export const DIGIT = 2;
export const NAME_PART = 4;
/** The first and second byte of a character whose second byte can look like ASCII. */
export const LEAD = 8;
export const TRAIL = 16;
export const CONTROL = 32;

type Ranges = readonly (readonly [first: number, last: number])[];

function classesWith(extra: { leads?: Ranges; trails?: Ranges; blank?: number }): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => {
    const isIn = (ranges: Ranges = []): boolean => ranges.some(([first, last]) => byte >= first && byte <= last);
    const character = String.fromCharCode(byte);
    if (' \t\n\v\f\r'.includes(character) || byte === extra.blank) return BLANK;
    return (
      (byte < 0x20 || byte === 0x7f ? CONTROL : 0) |
      (/\d/.test(character) ? DIGIT : 0) |
      (byte >= 0x80 || /[\w$]/.test(character) ? NAME_PART : 0) |
      (isIn(extra.leads) ? LEAD : 0) |
      (isIn(extra.trails) ? TRAIL : 0)
    );
  });
}

export const PLAIN_CLASSES: Uint8Array = classesWith({});

// biome-ignore format: one character set to a line
const CLASSES: ReadonlyMap<string, Uint8Array> = new Map(
  Object.entries({
    'sjis cp932': classesWith({ leads: [[0x81, 0x9f], [0xe0, 0xfc]], trails: [[0x40, 0x7e], [0x80, 0xfc]] }),
    'gbk gb18030': classesWith({ leads: [[0x81, 0xfe]], trails: [[0x40, 0x7e], [0x80, 0xfe]] }),
    big5: classesWith({ leads: [[0xa1, 0xf9]], trails: [[0x40, 0x7e], [0xa1, 0xfe]] }),
    // These have a no-break space, which separates words.
    'latin1 latin2 latin5 latin7 cp1250 dec8 greek hebrew armscii8 geostd8': classesWith({ blank: 0xa0 }),
    'cp852 cp866 keybcs2': classesWith({ blank: 0xff }),
  }).flatMap(([names, classes]) => names.split(' ').map((name) => [name, classes] as const)),
);

/** What each byte can be in a client's character set. */
export function classesOf(encoding: string): Uint8Array {
  return CLASSES.get(encoding) ?? PLAIN_CLASSES;
}

/** The labels that `TextDecoder` has for the server's character sets. */
const LABELS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    big5: 'big5',
    cp1250: 'windows-1250',
    cp1251: 'windows-1251',
    cp1256: 'windows-1256',
    cp1257: 'windows-1257',
    cp866: 'ibm866',
    cp932: 'shift_jis',
    eucjpms: 'euc-jp',
    euckr: 'euc-kr',
    gb18030: 'gb18030',
    gb2312: 'gbk',
    gbk: 'gbk',
    greek: 'iso-8859-7',
    hebrew: 'iso-8859-8',
    koi8r: 'koi8-r',
    koi8u: 'koi8-u',
    latin1: 'windows-1252',
    latin2: 'iso-8859-2',
    latin5: 'iso-8859-9',
    latin7: 'iso-8859-13',
    macroman: 'macintosh',
    sjis: 'shift_jis',
    tis620: 'windows-874',
    ujis: 'euc-jp',
  }),
);

const OTHER_CHARSETS = words(`
  armscii8 ascii binary cp850 cp852 dec8 geostd8 hp8 keybcs2 macce swe7 ucs2 utf16 utf16le utf32 utf8 utf8mb3 utf8mb4`);

/** As in `_utf8mb4'text'`. Digests depend on the names. */
export function isIntroducer(word: string): boolean {
  return word.startsWith('_') && (LABELS.has(word.slice(1)) || OTHER_CHARSETS.has(word.slice(1)));
}

const decoders = new Map<string, TextDecoder>();

export function decode(bytes: Buffer, encoding: string, start = 0, end = bytes.length): string {
  const label = LABELS.get(encoding);
  if (label === undefined || isAscii(bytes.subarray(start, end))) return bytes.toString('utf8', start, end);
  const decoder = decoders.get(label) ?? new TextDecoder(label);
  decoders.set(label, decoder);
  return decoder.decode(bytes.subarray(start, end));
}
