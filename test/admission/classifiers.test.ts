import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CONDITIONS } from '../../src/admission/conditions.js';
import { describePlacement } from '../../src/admission/placement.js';
import { matches } from '../../src/admission/rule.js';
import { queue, setUp } from './support.js';

const client = { warehouse: 'w', user: 'alice', database: 'shop', applicationName: 'etl' };
const facts = {
  command: 'INSERT',
  digest: 'ab'.repeat(16),
  readTables: [{ schema: 'public', name: 'Orders' }],
  writeTables: [{ schema: undefined, name: 'totals' }],
  engineTypes: ['postgres', 'PQE', 'HQE'],
  storageMode: 'hot',
};
const classifier = (name, conditions, priority = 50) => ({ name, priority, conditions });
const placed = (...queues) => describePlacement(setUp(...queues).admission.place(facts, client, ['job=load']));

test.each([
  ['command_tag', 'insert', 'SELECT'],
  ['user_name', '"alice"', 'Alice'],
  ['db_name', 'shop', 'other'],
  ['application_name', 'etl', ''],
  ['digest', 'AB'.repeat(16), 'cd'.repeat(16)],
  ['engine_type', 'hqe', 'SQE'],
  ['storage_mode', 'HOT', 'cold'],
  ['read_table', '"Orders"', 'Orders'],
  ['read_table', 'PUBLIC."Orders"', 'archive."Orders"'],
  ['read_table', 'shop.public."Orders"', 'other.public."Orders"'],
  ['write_table', 'any.totals', '"Orders"'],
  ['tag', 'job=load', 'job=report'],
])('%s matches %s and not %s', (name, hit, miss) => {
  const withValues = (...values) =>
    placed(queue('q', {}, [classifier('c', { [name]: values.map(CONDITIONS[name].canonical) })]));
  expect(withValues(miss, hit)).toBe('w.q(c)');
  expect(withValues(miss)).toBe('w.default_queue');
});

test.each([
  ['Shop.Orders', 'w.q(c)'],
  ['`Shop`.`Orders`', 'w.q(c)'],
  ['`ORDERS`', 'w.default_queue'],
])('on a server that keeps the case of names, a read of Shop.Orders is placed by %s in %s', (value, expected) => {
  const { admission } = setUp(
    queue('q', {}, [classifier('c', { read_table: [CONDITIONS.read_table.canonical(value)] })]),
  );
  const onMysql = { ...facts, readTables: [{ schema: 'Shop', name: 'Orders' }], engineTypes: ['mysql', 'HQE'] };
  expect(describePlacement(admission.place(onMysql, client, []))).toBe(expected);
});

test('all conditions must hold, and a classifier without any matches nothing', () => {
  const both = classifier('c', { user_name: ['alice'], command_tag: ['SELECT'] });
  expect(placed(queue('q', {}, [both, classifier('empty', {})]))).toBe('w.default_queue');
});

test('priority decides, then the queue name, then the classifier name', () => {
  const hit = (name, priority?) => classifier(name, { user_name: ['alice'] }, priority);
  expect(placed(queue('a', {}, [hit('x')]), queue('b', {}, [hit('y', 51)]))).toBe('w.b(y)');
  expect(placed(queue('b', {}, [hit('a')]), queue('a', {}, [hit('z'), hit('y')]))).toBe('w.a(y)');
});

test('the cache gives the very placement that trying every classifier gives', () => {
  const some = (...values) => fc.subarray(values, { minLength: 1 });
  const conditions = fc.record(
    {
      user_name: some('a', 'b'),
      command_tag: some('SELECT', 'INSERT'),
      tag: some('t=1', 't=2'),
      write_table: some('x.s.totals'),
    },
    { requiredKeys: [] },
  );
  const statements = [facts, { ...facts, command: 'SELECT' }];
  const clients = ['a', 'b', 'c'].flatMap((user) => ['x', 'y'].map((database) => ({ ...client, user, database })));
  const subject = fc.record({
    facts: fc.constantFrom(...statements),
    client: fc.constantFrom(...clients),
    tags: fc.shuffledSubarray(['t=1', 't=2']),
  });
  const property = fc.property(fc.array(conditions), fc.array(subject, { minLength: 20 }), (all, subjects) => {
    const { admission } = setUp(
      queue(
        'q',
        {},
        all.map((each, index) => classifier(`c${index}`, each)),
      ),
    );
    const fallback = admission.place({ ...facts, command: undefined, writeTables: [] }, client, []);
    for (const each of subjects) {
      const expected =
        admission.warehouse('w').classifiers.rules.find((rule) => matches(rule, each))?.placement ?? fallback;
      expect(admission.place(each.facts, each.client, each.tags)).toBe(expected);
    }
  });
  fc.assert(property, { seed: 2 });
});
