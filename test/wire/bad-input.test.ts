import { expect } from 'vitest';
import { cstring, int16, int32, message, parse, query, SYNC, startup } from '../support/messages.js';
import { useStack } from '../support/stack.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

const { throughGateway, withOwnGateway } = useStack({ set: { 'max-message-size': '1MB' } });
const header = (type: string, length: number): Buffer => Buffer.concat([Buffer.from(type), int32(length)]);

const UNFRAMEABLE = {
  'an unknown message type': message('?'),
  'a password message after the login': message('p', cstring('secret')),
  'a length below four': header('Q', 3),
  'a negative length': header('Q', -1),
  'a length past max-message-size, with no body sent': header('Q', 2 << 20),
};

for (const [fault, bytes] of Object.entries(UNFRAMEABLE)) {
  throughGateway(`${fault} costs that connection and its transaction`, async ({ a, b }) => {
    await a.ok('BEGIN', 'INSERT INTO notes VALUES (1)');
    a.send(bytes);
    const reply = await a.closed();
    expect(reply.field('ErrorResponse', 'V')).toBe('FATAL');
    expect(['08P01', '54000']).toContain(reply.code);
    expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
  });
}

throughGateway('a message just under max-message-size passes', async ({ a }) => {
  expect(await a.value(`SELECT length('${'x'.repeat(990_000)}')`)).toBe('990000');
});

const MALFORMED = {
  'a Query with no terminator': message('Q', Buffer.from('SELECT 1')),
  'a Query with bytes after its text': message('Q', cstring('SELECT name FROM items WHERE id = 1'), cstring('more')),
  'an empty Parse': message('P'),
  'a Parse with fewer types than it counts': message('P', cstring(''), cstring('SELECT 1'), int16(5)),
  'a Bind that is cut short': message('B', cstring(''), cstring('s'), int16(0), int16(1)),
  'a Bind whose value runs past its end': message('B', cstring(''), cstring('s'), int16(0), int16(1), int32(999)),
  'a Bind with a negative value length': message('B', cstring(''), cstring('s'), int16(0), int16(1), int32(-5)),
  'a Describe of an unknown kind': message('D', cstring('Xs')),
  'an empty Close': message('C'),
  'an Execute with no row limit': message('E', cstring('')),
  'an empty FunctionCall': message('F'),
};

for (const [fault, bytes] of Object.entries(MALFORMED)) {
  throughGateway(`${fault} is a protocol error for that client alone`, async ({ a, b }) => {
    await a.ask(parse('s', 'SELECT name FROM items WHERE id = $1'), SYNC);
    a.send(bytes, SYNC);
    expect((await a.until('ErrorResponse')).code).toBe('08P01');
    expect(await b.value('SELECT name FROM items WHERE id = 1')).toBe('item 1');
    expect(await b.value('SELECT count(*) FROM items')).toBe('5');
  });
}

throughGateway('a text that is not UTF-8 fails alone', async ({ a }) => {
  for (const sql of ["SELECT name FROM items WHERE id = 1 AND name = '\xff'", 'SELECT \xc3']) {
    expect((await a.query(Buffer.from(sql, 'latin1'))).code).toBe('22021');
  }
});

throughGateway('half a message from a client that vanishes is dropped', async ({ a, b }) => {
  await a.ok('BEGIN', 'INSERT INTO notes VALUES (1)');
  a.socket.end(query('COMMIT').subarray(0, -1));
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

const BAD_STARTS = {
  'an HTTP request': Buffer.from('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n'),
  'a start-up packet of four bytes': int32(4),
  'protocol version 2': startup({ user: 'alice' }, 0x20000),
  'no user name': startup({ database: 'postgres' }),
  'a parameter with no value': message('', int32(0x30000), Buffer.from('user')),
  'a query in place of the password': Buffer.concat([startup({ user: 'alice' }), query('SELECT 1')]),
  'a huge password message': Buffer.concat([startup({ user: 'alice' }), header('p', 900_000)]),
};

for (const [fault, bytes] of Object.entries(BAD_STARTS)) {
  throughGateway(`${fault} ends the login with an error`, async ({ a, endpoint }) => {
    const client = new WireClient(endpoint);
    client.send(bytes);
    expect((await client.closed()).code).toMatch(/^(08P01|0A000|28000|54000)$/);
    expect(await a.value('SELECT 1')).toBe('1');
  });
}

withOwnGateway('a stalled login ends at login-timeout', { set: { 'login-timeout': '1500ms' } }, async (stage) => {
  const stalls = [Buffer.alloc(0), int32(100), startup({ user: 'alice' })].map((bytes) => {
    const client = new WireClient(stage.endpoint);
    client.send(bytes);
    return client.closed();
  });
  for (const reply of await Promise.all(stalls)) expect(reply.status).toBe('');
  expect(await stage.a.value('SELECT 1')).toBe('1');
});

withOwnGateway(
  'clients past max-clients are refused until one leaves',
  { set: { 'max-clients': 2 } },
  async (stage) => {
    const flood = await Promise.all(Array.from({ length: 50 }, () => stage.tryLogin({})));
    expect(flood.map(({ code }) => code)).toEqual(flood.map(() => '53300'));
    expect(await stage.a.value('SELECT 1')).toBe('1');
    await stage.b.end();
    await eventually(async () => (await stage.tryLogin({})).status, 'I');
  },
);

withOwnGateway(
  'a client may hold only max-prepared-statements',
  { set: { 'max-prepared-statements': 2 } },
  async ({ a }) => {
    for (const name of ['one', 'two']) await a.prepare(name, 'SELECT 1');
    expect((await a.ask(parse('three', 'SELECT 1'), SYNC)).code).toBe('54000');
    expect((await a.run('one')).column).toEqual(['1']);
  },
);
