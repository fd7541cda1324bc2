import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConfigError, loadConfig } from '../../src/config/load.js';
import { readPropertiesFile } from '../../src/config/properties-file.js';
import { dir, problems, source } from './files.js';

const read = (content: string) => readPropertiesFile(source(content).file);

test('entries and their lines survive any way of saving the file', () => {
  const entry = fc.record({
    name: fc.stringMatching(/^[a-z][a-z.-]{0,10}$/),
    text: fc.stringMatching(/^[a-zé/][a-zé日 =:#!\\]{0,10}[a-z]$/),
    above: fc.array(fc.constantFrom('', '  ', '\u00a0', '# port=1', '! C:\\users\\')),
    separator: fc.constantFrom('=', ' = ', ':', ' ', '\t=\t'),
    padding: fc.constantFrom('', ' ', '\t'),
    wrapped: fc.boolean(),
  });
  const ending = fc.constantFrom('\n', '\r\n', '\r');
  const property = fc.property(fc.array(entry), ending, fc.constantFrom('', '\ufeff'), (entries, eol, bom) => {
    const lines: string[] = [];
    const expected = entries.map(({ name, text, above, separator, padding, wrapped }) => {
      const line = lines.push(...above) + 1;
      const [start, value] = [padding + name + separator, text.replaceAll('\\', '\\\\') + padding];
      lines.push(...(wrapped ? [`${start}\\`, `    ${value}`] : [start + value]));
      return { name, text, line };
    });
    expect(read(bom + lines.join(eol))).toEqual(expected);
  });
  fc.assert(property, { seed: 6 });
});

test('any content loads or gives problems with a place', () => {
  const piece = fc.constantFrom(...'=: \n\\#.,u0\0', 'port', 'warehouse.', '.url', 'postgres://', '$', '{ENV:', '}');
  const property = fc.property(fc.string({ unit: piece, maxLength: 30, size: 'max' }), (content) => {
    for (const problem of problems(content)) expect(problem).toMatch(/^f:[1-9]\d*: /);
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});

test('a bad escape names its line and not its value', () => {
  expect(problems('# C:\\users\nport=1\nembedded.password=a\\user')).toEqual([
    'f:3: \\u must be followed by four hex digits; write a backslash as \\\\',
  ]);
});

test('a file that is missing, too large or not UTF-8 is refused', () => {
  expect(() => loadConfig({ file: `${dir}/none`, overrides: [] })).toThrow(ConfigError);
  expect(() => loadConfig({ file: dir, overrides: [] })).toThrow('cannot be read');
  expect(problems('#'.repeat(2 ** 20 + 1))).toEqual([expect.stringContaining('limit of 1MB')]);
  expect(problems(Buffer.from('embedded.password=é', 'latin1'))).toEqual([expect.stringContaining('utf-8')]);
});
