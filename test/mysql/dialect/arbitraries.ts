import fc from 'fast-check';

const joined = (parts: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...parts), { maxLength }).map((chosen) => chosen.join(''));

/** Mostly not SQL, but full of what starts and ends tokens. */
export const soup = joined(
  `' " \` \\ ; ; ( ) , . ? @ @@ # -- - /* */ /*! /*!50000 /*!99999 /*M! /*+ * / : := = < > 1 12 1.5 1e e 0x 0x1 x n _utf8
   é \n \0 \x01 a t select from where and insert into values set update delete create procedure begin end if then case
   with as explain prepare execute kill show call for statement join`
    .split(/ +/)
    .flatMap((part) => [part, `${part} `]),
  25,
);

/** Bytes as latin1 characters. The high ones start a character in some character sets. */
const inside = joined(
  ['a', ';', '#', '-- ', '/*', '*/', '?', '\\\\', '\\n', '\\%', '\\0', '`', '\x95\\', '\xb3\\n'],
  5,
);

/** A quoted string in some modes. In others it may end early, late or never. */
export const quoted = fc
  .tuple(fc.constantFrom("'", "'", '"'), inside, fc.constantFrom('', '', '', "''", '""', "\\'", '\\"', '\\'), inside)
  .map(([quote, ...parts]) => quote + parts.join('') + quote);

export const gap = fc.constantFrom(
  ' ',
  '\n',
  '\t\f',
  " /* ; ' */ ",
  ' /* /* */ ',
  ' # ; " */\n',
  " --\t;'\n",
  ' --\n',
  " /*!999999 ; ' /* ; */ ; */ ",
  ' /*!40000 */ ',
  ' /*M!999999 ; */ ',
);

/** One statement of a stored program, with every keyword that can also be something else. */
export const { body } = fc.letrec((tie) => {
  const list = fc.array(tie('body'), { minLength: 1, maxLength: 2 }).map((each) => `${each.join('; ')};`);
  const condition = fc.constantFrom('0', '(1 = 2)', 'IF(1, 0, 1)', 'CASE WHEN 1 THEN 0 ELSE 1 END', "'end if;' = 1");
  const form = (template: string) =>
    fc.tuple(condition, list, list).map(([c, a, b]) => template.replaceAll('$c', c).replace('$a', a).replace('$b', b));
  return {
    body: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        'DO 1',
        "DO REPEAT('end;', 2), IF(1, 2, 3)",
        'SELECT begin, end FROM t FOR UPDATE',
        'SELECT CASE end WHEN 1 THEN begin END FROM t',
        'DROP TABLE IF EXISTS u',
        'BEGIN END',
      ),
      form('BEGIN $a END'),
      form("BEGIN DECLARE CONTINUE HANDLER FOR NOT FOUND, SQLSTATE VALUE '42000', 1062 BEGIN $a END; $b END"),
      form('BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION IF $c THEN $a END IF; $b END'),
      form('IF $c THEN $a ELSEIF $c THEN DO 1; ELSE $b END IF'),
      form('CASE $c WHEN $c THEN $a ELSE $b END CASE'),
      form('WHILE $c DO $a END WHILE'),
      form('REPEAT $a UNTIL $c END REPEAT'),
      form('LOOP $a END LOOP'),
    ),
  };
});
