import fc from 'fast-check';
import { Kind } from '../../src/postgres/dialect/lexer.js';

const of = (...items: string[]) => fc.constantFrom(...items);
const joined = (piece, maxLength = 8) => fc.array(piece, { maxLength }).map((pieces) => pieces.join(''));

/** What could end a string, name or comment early, or start one. */
export const trickyText = joined(
  of("'", '"', '\\', ';', '--', '/*', '*/', '$', '$$', '$1', '\n', ' ', '(', 'a', 'E', '7', 'é', '表', '😀'),
);

const doubled = (value: string) => value.replaceAll("'", "''");

/** Each way to write a string. */
export const STRING_FORMS = [
  (value) => `'${doubled(value)}'`,
  (value) => `E'${value.replace(/['\\]/g, '\\$&').replaceAll('\n', '\\n')}'`,
  (value) => `e'${doubled(value.replaceAll('\\', '\\\\'))}'`,
  (value) => `U&'${[...value].map((letter) => `\\+${letter.codePointAt(0).toString(16).padStart(6, '0')}`).join('')}'`,
  (value) => `$tag$${value}$tag$`,
  (value) => `'' -- it's\n '${doubled(value)}'`,
];

export const stringLiteral = fc
  .tuple(trickyText, fc.constantFrom(...STRING_FORMS))
  .map(([value, write]) => ({ value, text: write(value) }));

export const LITERALS = new Map([
  [Kind.Int4, fc.integer({ min: 0, max: 2 ** 31 - 1 }).map(String)],
  [Kind.Int8, fc.bigInt({ min: 2n ** 31n, max: 2n ** 63n - 1n }).map(String)],
  [Kind.Numeric, of('1.5', '.5', '5.', '1e3', '1.5E-3', '9223372036854775808')],
  [Kind.String, stringLiteral.map(({ text }) => text)],
  [Kind.BitString, of("b'01'", "X'fF'")],
  [Kind.NationalString, trickyText.map((value) => `N'${doubled(value)}'`)],
]);

const FIXED_TOKENS = new Map([
  [Kind.Word, of('select', 'from', 'a', 'b', 'e', 'n', 'u', 'x', 't1', 'a$b', '_x', 'größe')],
  [Kind.QuotedName, trickyText.map((name) => `"n${name.replaceAll('"', '""')}"`)],
  [Kind.Parameter, of('$1', '$23')],
  [Kind.Symbol, of(',', '.', '::', '+', '-', '*', '/', '<=', '<>', '->>', '@-', '||', '&', '=>')],
]);

export const token = fc.oneof(
  ...[...LITERALS, ...FIXED_TOKENS].map(([kind, texts]) => texts.map((text) => ({ kind, text }))),
);

export const tokens = fc.array(token, { minLength: 1, maxLength: 10 });

/** White space and comments. The block comment at its end keeps two strings from being read as one. */
export const gap = fc
  .oneof(
    fc.constant(''),
    joined(of(' ', '\t', '\r\n', '\f', "-- it's; /*\n", '/* \' " ; -- /* $$ */ */'), 3).map((blank) => `${blank}/**/`),
  )
  .map((blank) => ` ${blank} `);

export function spaced(texts: readonly string[]) {
  return fc
    .array(gap, { minLength: texts.length, maxLength: texts.length })
    .map((gaps) => texts.map((text, index) => text + gaps[index]).join(''));
}

/** Pieces of SQL in any order, mostly with nothing between them. */
export const soup = joined(
  of(
    ..."' '' \" \\ ; -- /* /*+ */ $ $$ $a$ $1 ( ) [ ] , . : + - * / < = @ & 0 1 2147483648 _ a A e E x B n U u& é".split(
      ' ',
    ),
    ...[' ', ' ', '\n', '\r', '\f', '\v', '\0', '\x06'],
  ),
  14,
);
