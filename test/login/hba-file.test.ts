import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseHbaFile } from '../../src/accounts/hba-file.js';
import { findRule, type Visitor } from '../../src/accounts/hba-rules.js';
import { quoted } from './support.js';

const RUNS = { seed: 2, numRuns: 500 };
const VISITOR: Visitor = { address: '192.0.2.1', encrypted: false, warehouse: 'main', database: 'shop', user: 'bob' };

const matches = (text: string, visitor: Partial<Visitor>) =>
  findRule(parseHbaFile(text, 'f'), { ...VISITOR, ...visitor }, []) !== undefined;

test.each([
  ['192.0.2.0/25', '192.0.2.127', '192.0.2.128'],
  ['192.0.2.77/24', '::ffff:192.0.2.1', '192.0.3.1'],
  ['192.0.0.1 255.255.0.255', '192.0.2.1', '192.0.2.2'],
  ['::ffff:192.0.2.0/120', '192.0.2.1', '192.0.3.1'],
  ['0.0.0.0/0', '203.0.113.9', '2001:db8::1'],
  ['::/0', '2001:db8::1', '::ffff:203.0.113.9'],
  ['2001:DB8::/33', '2001:db8:7fff::1', '2001:db8:8000::1'],
  ['fe80:: ffc0::', 'fe80::1%eth0', 'fec0::1'],
])('%s takes %s and not %s', (network, inside, outside) => {
  const rule = `host all all ${network} md5`;
  expect([matches(rule, { address: inside }), matches(rule, { address: outside })]).toEqual([true, false]);
});

test('a prefix takes exactly the addresses that share its bits', () => {
  const dotted = (value: number) => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');
  fc.assert(
    fc.property(fc.integer(), fc.nat(32), fc.nat(31), (base, length, flipped) => {
      const address = dotted(base ^ (1 << (31 - flipped)));
      expect(matches(`host all all ${dotted(base)}/${length} md5`, { address })).toBe(flipped >= length);
    }),
    RUNS,
  );
});

test('a database may be named with its warehouse', () => {
  const taken = ['main', 'other'].map((warehouse) => matches('host shop@main all all md5', { warehouse }));
  expect(taken).toEqual([true, false]);
});

test.each([
  ['host all all 10.0.0.0/8', 'ends before its method'],
  ['host all all 10.0.0.1 md5', 'needs a /length or a mask'],
  ['host all all 10.0.0.0/33 md5', 'not a valid CIDR address'],
  ['host all all 10.0.0/8 md5', 'not a valid CIDR address'],
  ['host all all 10.0.0.0/8,::1/128 md5', 'cannot be a list'],
  ['host all all db.example md5', 'host names are not supported'],
  ['host all all all ldap ldapbindpasswd=hunter2', 'method "ldap" is not supported'],
  ['hostssl all all all md5 clientcert=verify-full', 'option "clientcert" is not supported'],
  ['host all @admins all reject', 'included file'],
  ['host all /^app all reject', 'regular expression'],
  ['include more.conf', '"include" is not supported'],
  ['host ALL bob all reject', 'ambiguous'],
  ['host all "bob all reject', 'not closed'],
  ['host all “bob” all reject', 'U+201C'],
  ["host all 'bob' all reject", 'U+0027'],
  ['host all bob\u200b all reject', 'U+200B'],
  ['host all +staff\0 all reject', 'U+0000'],
  ['host all "bob\u00a0smith" all reject', 'U+00A0'],
  ['host all all all md5 office', 'text after the method'],
  ['host all "" all reject', 'a name is empty'],
])('%j is refused by its line', (line, reason) => {
  const parse = () => parseHbaFile(`host all all all md5\n${line}`, 'f');
  expect(parse).toThrow(/^f:2: (?!.*hunter2)/);
  expect(parse).toThrow(reason);
});

test.each(['', '# nothing\n', 'local all all peer\nhost replication all all md5'])('%j has no rule', (text) => {
  expect(() => parseHbaFile(text, 'f')).toThrow('f has no host, hostssl or hostnossl rule');
});

test('quoted names are plain names, however the file was saved', () => {
  const unit = fc.constantFrom('all', 'sameuser', ...'a"\' \t\\#,+@“é山');
  const names = fc.array(fc.string({ unit, minLength: 1, maxLength: 5 }), { minLength: 1, maxLength: 3 });
  const gap = fc.constantFrom(' ', '\t\t', '\u00a0', ' \\\n', ' \\\r\n  ');
  const comma = fc.constantFrom(',', ', ');
  const lineEnd = fc.constantFrom('\n', '\r\n', '\r', ' \n \n', ' # it\'s "odd\n', '\n\ufeff');
  const rules = fc.array(fc.tuple(names, names), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(rules, gap, comma, lineEnd, fc.boolean(), (rules, gap, comma, lineEnd, capitals) => {
      const [type, method] = capitals ? ['HOSTSSL', 'Reject'] : ['hostssl', 'reject'];
      const lines = rules.map((lists) => [type, ...lists.map((list) => list.map(quoted).join(comma)), 'all', method]);
      const parsed = parseHbaFile(lines.map((fields) => fields.join(gap)).join(lineEnd), 'f');
      const patterns = (list: string[]) => list.map((name) => ({ kind: 'name', name }));
      expect(parsed).toMatchObject(
        rules.map(([databases, users]) => ({
          transport: 'tls',
          databases: patterns(databases),
          users: patterns(users),
          method: 'reject',
        })),
      );
    }),
    RUNS,
  );
});

test('a damaged rule is still a rule, or an error that names its line', () => {
  const whole = 'hostssl shop,"a b" +staff 2001:db8::/32 reject';
  fc.assert(
    fc.property(fc.nat(whole.length), fc.nat(4), fc.string({ maxLength: 3 }), (at, cut, inserted) => {
      const line = whole.slice(0, at) + inserted + whole.slice(at + cut);
      fc.pre(!/^\s*#/.test(line));
      let outcome: string;
      try {
        outcome = `${parseHbaFile(line, 'f').length} rule`;
      } catch (error) {
        outcome = (error as Error).message;
      }
      expect(outcome).toMatch(/^(1 rule$|f:[12]: (?!Cannot read|ipaddr))/);
    }),
    { ...RUNS, numRuns: 2000 },
  );
});
