import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTextFile } from '../../src/accounts/text-file.js';
import { parseUsersFile } from '../../src/accounts/users-file.js';
import { file, quoted } from './support.js';

const RUNS = { seed: 2, numRuns: 300 };
const KEY = `${'A'.repeat(43)}=`;
const parse = (text: string) => Object.fromEntries(parseUsersFile(text, 'f'));
const plain = (password: string) => ({ kind: 'plain', password: Buffer.from(password).toString('latin1') });

test('each form of entry gives its secret', () => {
  const text = `; a comment
    # another
    "plain" "first"
    "plain"\t"say ""hi"" ; # \\" "" the rest is ignored
    "hashed" "md5${'aB'.repeat(16)}"
    "almost" "md5abc"
    "scram" "SCRAM-SHA-256$4096:c2FsdA==$${KEY}:${KEY}"
    "${'é'.repeat(40)}" "long"
    "removed" "old"
    "removed" ""`;
  expect(parse(text)).toEqual({
    plain: plain('say "hi" ; # \\'),
    hashed: { kind: 'md5', hash: 'ab'.repeat(16) },
    almost: plain('md5abc'),
    scram: { kind: 'scram', iterations: 4096, salt: 'c2FsdA==', storedKey: KEY, serverKey: KEY },
    ['é'.repeat(31)]: plain('long'),
  });
});

test.each([
  'alice hunter2',
  '"alice" hunter2',
  '"alice" "hunter2',
  '"alice","hunter2"',
  '"alice""hunter2"',
  '"alice" "hunter2"x"',
  '“alice” “hunter2”',
  '"" "hunter2"',
  '"alice" "SCRAM-SHA-256$4096:hunter2"',
])('%s is refused by its line, without the password', (line) => {
  expect(() => parse(`"bob" "fine"\n${line}`)).toThrow(/^f:2: (?!.*hunter2)(expected "user"|the SCRAM verifier)/);
});

test('a file that is not UTF-8 is refused by name', async () => {
  for (const encoding of ['latin1', 'utf16le'] as const) {
    const path = file(Buffer.from('"josé" "x"', encoding));
    await expect(readTextFile('auth.users-file', path)).rejects.toThrow(/^auth.users-file: cannot read .*utf-8/);
  }
});

test('any names and passwords read back, however the file was saved', async () => {
  const unit = fc.constantFrom(...'ab"\' \t\\;#,$é山🙂\u00a0\u2028');
  const text = fc.string({ unit, minLength: 1, maxLength: 12 });
  const entries = fc.uniqueArray(fc.tuple(text, text), { selector: ([user]) => user });
  const mark = fc.constantFrom('', '\ufeff');
  const gap = fc.constantFrom(' ', '\t', '   ', '\u00a0');
  const lineEnd = fc.constantFrom('\n', '\r\n', '\r', ' \n\n  ', ' ; note\n', '\n\ufeff');
  await fc.assert(
    fc.asyncProperty(entries, mark, gap, lineEnd, async (entries, mark, gap, lineEnd) => {
      const path = file(mark + entries.map((entry) => entry.map(quoted).join(gap)).join(lineEnd));
      const users = parseUsersFile(await readTextFile('auth.users-file', path), path);
      expect([...users]).toEqual(entries.map(([user, password]) => [user, plain(password)]));
    }),
    RUNS,
  );
});

test('no line is skipped in silence: it is an entry or an error', () => {
  const piece = fc.constantFrom('"', '"a"', '"b" ', ' "c"', ' ', 'x', '\\');
  fc.assert(
    fc.property(fc.string({ unit: piece, minLength: 1 }), (line) => {
      let outcome: string;
      try {
        outcome = `${parseUsersFile(line, 'f').size} users`;
      } catch (error) {
        outcome = (error as Error).message;
      }
      const saysNothing = line.trim() === '' || / ""( |$)/.test(line);
      expect(outcome).toMatch(saysNothing ? /^(\d users|f:1: expected)/ : /^(1 users|f:1: expected)/);
    }),
    { ...RUNS, numRuns: 2000 },
  );
});
