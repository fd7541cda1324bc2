import type { Dice } from '../support/dice.js';

/** `SLUICE_TEST_SEEDS=100` fuzzes a hundred times as long. */
export const EFFORT = Number(process.env.SLUICE_TEST_SEEDS ?? 1);

const EDGES = [[0], [0xff], [0xfb], [0xfe], [0x80], [0xff, 0xff, 0xff, 0xff], [0x7f, 0xff, 0xff, 0xff], [0, 0, 0, 0]];
const SQL_BITS = [
  ...`' " \` \\ ; ( ) [ ] { } , . -- /* */ /*! # $$ $1 $a$ ? @ @@ :: E' U& 0x 1e - é 𝄞 NULL`.split(' '),
  '\n',
  ' ',
];

/** Damages a valid input in one to three places. `others` lend parts. */
export function mutate(dice: Dice, input: Buffer | string, others: readonly (Buffer | string)[] = []): Buffer {
  let bytes = Buffer.from(input);
  for (let left = dice.below(3); left >= 0; left--) {
    const at = dice.below(bytes.length + 1);
    const donor = Buffer.from(dice.pick([input, ...others]));
    const from = dice.below(donor.length);
    const edge = Buffer.from(dice.pick(EDGES));
    const [dropped, added] = dice.pick<[number, Buffer]>([
      [1, Buffer.of(dice.below(256))],
      [1, Buffer.of((bytes[at] ?? 0) + dice.pick([1, -1]))],
      [edge.length, edge],
      [1 + dice.below(8), Buffer.alloc(0)],
      [bytes.length, Buffer.alloc(0)],
      [0, Buffer.from(dice.pick(SQL_BITS))],
      [dice.below(4), Buffer.from(dice.pick(SQL_BITS))],
      [dice.below(8), donor.subarray(from, from + 1 + dice.below(24))],
    ]);
    bytes = Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + dropped)]);
  }
  return bytes;
}
