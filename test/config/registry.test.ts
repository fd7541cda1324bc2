import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { referenceMarkdown } from '../../src/config/reference.js';
import { PROPERTIES, SECTIONS } from '../../src/config/registry/index.js';
import { load } from './files.js';

const doc = (name: string) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');

test('docs/properties.md is current (npm run docs)', () => {
  expect(doc('properties.md')).toBe(referenceMarkdown());
});

test('no name is registered twice, or both registered and unsupported', () => {
  expect(Object.values(SECTIONS).flatMap(Object.keys)).toEqual(Object.keys(PROPERTIES));
});

test('writing out every default changes nothing', () => {
  const defaults = Object.entries(PROPERTIES).flatMap(([name, property]) =>
    property.default === undefined ? [] : [[name.replace('NAME', 'init_warehouse'), property.default]],
  );
  // An engine hears only of the values that are set.
  expect({ ...load('', Object.fromEntries(defaults)).config, engine: {} }).toEqual(load('').config);
});

test("the manual's example loads", () => {
  process.env.DB_PASSWORD = 'secret';
  const { config, warnings } = load(/```properties\n(.*?)```/s.exec(doc('configuration.md'))?.[1] ?? '');
  expect(config.warehouses.get('init_warehouse')).toMatchObject({ poolSize: 40, backend: { password: 'secret' } });
  expect(warnings).toEqual([]);
});
