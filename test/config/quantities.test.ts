import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BadValue } from '../../src/config/config-error.js';
import { dataSize, duration } from '../../src/config/quantities.js';

describe.each([
  { type: dataSize('0B', '4PB'), units: { B: 1, kB: 1024, MB: 1_048_576, GB: 1_073_741_824, TB: 1_099_511_627_776 } },
  { type: duration('0s', '5000d'), units: { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 } },
])('$type.name', ({ type, units }) => {
  const unit = fc.constantFrom(...Object.entries(units));
  const quarters = fc.integer({ min: 0, max: 16_000 });

  test('is the amount times the unit, however it is spaced and cased', () => {
    const property = fc.property(
      quarters,
      unit,
      fc.constantFrom('', ' '),
      fc.boolean(),
      (n, [name, factor], gap, up) => {
        expect(type.parse(`${n / 4}${gap}${up ? name.toUpperCase() : name}`, '')).toBe(Math.round((n * factor) / 4));
      },
    );
    fc.assert(property, { seed: 3 });
  });

  test('is refused without a unit, below zero, or with a comma', () => {
    const property = fc.property(quarters, unit, (n, [name]) => {
      expect(() => type.parse(`${n}`, '')).toThrow('needs a unit');
      expect(() => type.parse(`-${n + 1}${name}`, '')).toThrow('out of range');
      expect(() => type.parse(`${n},5${name}`, '')).toThrow('must be a number');
    });
    fc.assert(property, { seed: 4 });
  });

  test('any text gives a whole number or a reason', () => {
    const text = fc.string({ unit: fc.constantFrom(...'0159.- e', 'ms', 'd', 'B', 'PB', 'us'), maxLength: 5 });
    const property = fc.property(text, (each) => {
      try {
        return Number.isSafeInteger(type.parse(each, ''));
      } catch (error) {
        return error instanceof BadValue;
      }
    });
    fc.assert(property, { seed: 5, numRuns: 2000 });
  });
});

test('bounds are inclusive, and hold before rounding', () => {
  const type = duration('1ms', '1s');
  expect(['1000us', '1s', '2000000ns'].map((text) => type.parse(text, ''))).toEqual([1, 1000, 2]);
  expect(() => type.parse('999us', '')).toThrow('out of range');
  expect(() => type.parse('1001ms', '')).toThrow('out of range');
});
