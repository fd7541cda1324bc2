import { userInfo } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { backendUrl } from '../../src/config/backend-url.js';
import { BadValue } from '../../src/config/config-error.js';

const parse = (url: string) => backendUrl.parse(url, '/base');

test.each([
  ['postgres://u:p@h:1/d', { host: 'h', port: 1, user: 'u', password: 'p', database: 'd', sslMode: 'prefer' }],
  ['POSTGRESQL://u@[::1]', { host: '::1', port: 5432, password: undefined, database: 'u' }],
  ['postgres://', { host: 'localhost', user: userInfo().username }],
  ['postgres://u:p@ss:w@h/d', { password: 'p@ss:w', host: 'h' }],
  ['postgres://u@:7/d', { host: 'localhost', port: 7 }],
  ['postgres://u@/d?host=/run/pg', { host: '/run/pg', database: 'd' }],
  ['postgres://u@%2Frun%2FPg/d', { host: '/run/Pg' }],
  ['postgres://h?user=u&password=a+b&dbname=d&port=2', { user: 'u', password: 'a+b', database: 'd', port: 2 }],
  ['postgres://h?sslmode=Verify-Full&sslrootcert=ca.pem', { sslMode: 'verify-full', sslRootCert: '/base/ca.pem' }],
  ['mysql://u:p@h/d', { kind: 'mysql', host: 'h', port: 3306, password: 'p', database: 'd', sslMode: 'prefer' }],
  ['MariaDB://u@h:1', { kind: 'mysql', port: 1, database: '' }],
  ['mysql://u@h?ssl-mode=VERIFY_IDENTITY&ssl-ca=ca.pem', { sslMode: 'verify-full', sslRootCert: '/base/ca.pem' }],
  ['mysql://u@h?sslmode=require', { sslMode: 'require' }],
  ['mysql://u@/d?socket=run/my.sock', { host: '/base/run/my.sock', database: 'd' }],
  ['duckdb:a b.db', { kind: 'duckdb', file: '/base/a b.db' }],
  ['duckdb://a.db', { file: '/base/a.db' }],
  ['duckdb:///a.db', { file: '/a.db' }],
])('%s', (url, backend) => {
  expect(parse(url)).toMatchObject(backend);
});

test.each([
  ['postgres://h/d?ssl=true', 'the unknown parameter "ssl"'],
  ['postgres://h/d?sslmode=on', 'its sslmode must be one of'],
  ['postgres://h:0/d', 'its port is out of range'],
  ['postgres://a,b/d', 'one host'],
  ['postgres://a:1,b:2/d', 'one host'],
  ['postgres://u:100%@h/d', 'percent-encode'],
  ['postgres://u:a#b@h/d', 'percent-encode'],
  ['postgres:h', 'is not of the form'],
  ['postgres://h/d?ssl-mode=REQUIRED', 'the unknown parameter "ssl-mode"'],
  ['mysql://h/d?ssl-mode=on', 'its sslmode must be one of'],
  ['mysql://u:a#b@h/d', 'of the form mysql://'],
  ['trino://u@h/c/s/t', 'of the form trino://user:password@host:port/catalog/schema'],
  ['trino://u:p@h/c?sslmode=disable', 'only over TLS'],
  ['jdbc:postgresql://h/d', 'must be postgres://'],
  ['duckdb:', 'must name a file'],
  ['duckdb::memory:', 'must name a file'],
  ['duckdb:a?mode=ro', 'no parameters'],
])('%s is refused', (url, message) => {
  expect(() => parse(url)).toThrow(message);
});

test('any account survives percent-encoding', () => {
  const text = fc.string({ unit: 'grapheme', minLength: 1 });
  const property = fc.property(text, text, (user, password) => {
    const url = `postgres://${encodeURIComponent(user)}:${encodeURIComponent(password)}@h/d`;
    expect(parse(url)).toMatchObject({ user, password, host: 'h', database: 'd' });
  });
  fc.assert(property, { seed: 1 });
});

test('a password that is not encoded is refused or masked, never shown', () => {
  const noise = fc.string({ unit: fc.constantFrom(...'@/?#%:&=,[] 1a') });
  const property = fc.property(noise, noise, (before, after) => {
    let printed: string | undefined;
    try {
      printed = backendUrl.show?.(parse(`postgres://u:${before}hunter${after}@h/d`));
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      printed = error.message;
    }
    expect(printed).not.toContain('hunter');
  });
  fc.assert(property, { seed: 2, numRuns: 2000 });
});
