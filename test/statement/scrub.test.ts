import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scrubMessage, scrubText } from '../../src/postgres/dialect/scrub.js';
import { gap, STRING_FORMS, spaced, tokens, trickyText } from './arbitraries.js';
import { read, seeded } from './support.js';

const SECRET = 'hunter2';

const PLACES = [
  'ALTER ROLE ada PASSWORD @',
  "create user ada with encrypted password @ valid until 'infinity'",
  'SELECT 1; ALTER USER "Ada" LOGIN PASSWORD @; SELECT 2',
  "CREATE USER MAPPING FOR ada SERVER s OPTIONS (user 'ada', password @)",
  'ALTER USER MAPPING FOR ada SERVER s OPTIONS (SET "password" @)',
  "UPDATE users SET password_hash = crypt(@, gen_salt('bf'))",
  'SELECT id FROM users WHERE pwd = @',
  'SET s3_secret_access_key TO @',
  'CREATE SECRET (TYPE s3, KEY_ID @)',
];

test('a password is masked in the text and in a message, however it is written', async () => {
  const parts = [fc.constantFrom(...PLACES), gap, trickyText, fc.constantFrom(...STRING_FORMS)];
  await fc.assert(
    fc.asyncProperty(...parts, async (place, blank, rest, write) => {
      const [before, after] = place.split('@');
      const password = SECRET + rest;
      const text = await read(before + blank + write(password) + after);
      expect(scrubText(text)).toBe(`${before}${blank}'********'${after}`);
      expect(scrubMessage(`«${write(password)}» «${password}»`, text)).toBe('«********» «********»');
    }),
    seeded(600),
  );
});

test('a text without a secret is shown as it is', async () => {
  const sql = tokens.chain((list) => spaced(['SELECT user, password,', ...list.map(({ text }) => text)]));
  await fc.assert(
    fc.asyncProperty(sql, async (written) => {
      const text = await read(written);
      expect([scrubText(text), scrubMessage(written, text)]).toEqual([written, written]);
    }),
    seeded(300),
  );
});

test.each([
  `ALTER ROLE ada PASSWORD ${SECRET}`,
  `ALTER ROLE ada PASSWORD "${SECRET}"`,
  `ALTER ROLE ada PASSWORD '${SECRET}`,
  `ALTER ROLE ada PASSWORD 'it's ${SECRET}'`,
  `ALTER ROLE ada PASWORD '${SECRET}'`,
  `ALTER ROLE ada PASSWORD = '${SECRET}'`,
  `CREATE USER ada IDENTIFIED BY '${SECRET}'`,
  `CREATE SECRET s (TYPE s3, SECRET ${SECRET})`,
  `CREATE SUBSCRIPTION s CONNECTION 'host=h password=${SECRET}' PUBLICATION p`,
  `SELECT dblink_connect('host=h password=''${SECRET}''')`,
  `ATTACH 'postgres://ada:${SECRET}@h/db' AS other`,
  `DO $$ BEGIN ALTER ROLE ada PASSWORD '${SECRET}'; END $$`,
  `DO $$ BEGIN EXECUTE format('ALTER ROLE ada PASSWORD %L', '${SECRET}'); END $$`,
  `SELECT format('ALTER ROLE ada PASSWORD %L', '${SECRET}')`,
  `SELECT 1 -- password=${SECRET}`,
])('nothing that is shown of %s has the password', async (sql) => {
  const text = await read(sql);
  const normalized = text.shape.statements.map((statement) => statement.normalized);
  const shown = [scrubText(text), scrubMessage(`syntax error at or near "${SECRET}"`, text), ...normalized];
  expect(shown.join('\n')).not.toContain(SECRET);
});
