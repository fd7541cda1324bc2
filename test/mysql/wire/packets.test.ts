import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { FULL_PACKET, le } from '../../support/mysql/bytes.js';
import * as wire from '../../support/mysql/commands.js';
import { frame } from '../../support/mysql/socket.js';
import { useStack, WITH_EOF_PACKETS } from '../../support/mysql/stack.js';

const LIMIT = 20 * 2 ** 20;
const { sameAsDirect, throughGateway } = useStack({ mysql: { settings: { max_allowed_packet: LIMIT } } });

const BIG = 'x'.repeat(17_000_000);
const md5 = (text: string): string => createHash('md5').update(text).digest('hex');

sameAsDirect('a 17 MB value goes in and comes out', async ({ a, b }) => {
  expect(await a.value(`SELECT md5('${BIG}') AS digest`)).toBe(md5(BIG));
  // Such a row starts with the byte that marks an EOF packet.
  expect((await b.value(`SELECT repeat('x', ${BIG.length})`))?.length).toBe(BIG.length);
});

sameAsDirect(
  'a 17 MB parameter goes in, with its types or without, and as long data',
  async ({ a, switchServer }) => {
    const statement = await a.prepare('SELECT md5(?) AS digest');
    await a.ok(wire.execute(statement, ['small']));
    await switchServer();
    expect(await a.value(wire.execute(statement, [BIG], { omitTypes: true }))).toBe(md5(BIG));
    a.send(wire.longData(statement, 0, BIG));
    expect(await a.value(wire.execute(statement, [wire.LONG_DATA]))).toBe(md5(BIG));
  },
  WITH_EOF_PACKETS,
);

sameAsDirect('a payload that exactly fills a packet, in each direction', async ({ a, b, switchServer }) => {
  const frameOnly = "?SELECT length('') AS n".length;
  const filling = FULL_PACKET - frameOnly;
  expect(await a.value(`SELECT length('${BIG.slice(0, filling)}') AS n`)).toBe(`${filling}`);
  expect((await b.value(`SELECT repeat('x', ${FULL_PACKET - 4})`))?.length).toBe(FULL_PACKET - 4);

  // Putting the types back makes this one need a second packet, which the client must not see in the numbering.
  const statement = await a.prepare('SELECT length(?) AS n');
  await a.ok(wire.execute(statement, ['small']));
  await switchServer();
  const command = wire.execute(statement, [BIG.slice(0, FULL_PACKET - 17)], { omitTypes: true });
  expect(command.payload).toHaveLength(FULL_PACKET - 1);
  expect(await a.value(command)).toBe(`${FULL_PACKET - 17}`);
});

throughGateway("the server's limit on a packet applies", async ({ a, b }) => {
  expect(await a.code(`DO '${'x'.repeat(LIMIT + 100)}'`)).toBe(1153);
  await b.ok('SELECT count(*) FROM items');
});

sameAsDirect('a command that arrives a byte at a time', async ({ a }) => {
  const packet = Buffer.concat(frame(wire.query('DO 1').payload, 0));
  for (const byte of packet)
    await new Promise((resolve) => a.link.socket.write(Buffer.of(byte), () => setTimeout(resolve, 1)));
  a.link.sequence = 1;
  expect((await a.link.read())[0]).toBe(0);
});

sameAsDirect('an unknown command gets an error and keeps its connection', async ({ a }) => {
  await a.ok('BEGIN', 'DELETE FROM items');
  for (const code of [0x00, 0x0b, 0x0f, 0x1d, 0x63]) expect(await a.code(wire.raw(code))).toBe(1047);
  expect(await a.value('SELECT count(*) FROM items')).toBe('0');
});

sameAsDirect('text that is not UTF-8, or has zero bytes, is for the server to judge', async ({ a }) => {
  for (const sql of [
    "SELECT hex(_binary '\xff\x00\xfe') AS h",
    'SELECT \xff',
    'SELECT 1\x00',
    "SELECT 'open",
    'SELECT /* open',
    'SELECT `',
  ]) {
    await a.ask(wire.query(Buffer.from(sql, 'latin1')));
  }
});

throughGateway('a malformed command gets an error, and costs at most its own connection', async ({ b, connect }) => {
  const malformed = (id: Buffer): wire.Command[] => [
    wire.raw(),
    ...[0x02, 0x04, 0x0c, 0x11, 0x17, 0x1a, 0x1b, 0x1c].map((code) => wire.raw(code)),
    wire.raw(0x11, Buffer.from('alice')),
    wire.raw(0x17, id),
    wire.raw(0x17, id, 0, le(4, 1)),
    wire.raw(0x17, id, 0, le(4, 1), 0, 1, 253),
    wire.raw(0x17, id, 0, le(4, 1), 0, 0, le(8, 1)),
    wire.raw(0x1c, id),
    // The log dump commands would turn a pooled connection into a stream.
    wire.raw(0x12, le(4, 4), le(2, 0), le(4, 9)),
  ];
  for (const index of malformed(le(4, 0)).keys()) {
    const client = await connect();
    const { id } = await client.prepare('SELECT name FROM items WHERE id = ?');
    const command = malformed(le(4, id))[index] as wire.Command;
    expect(await client.code(command), command.payload.toString('hex')).toBeDefined();
    client.vanish();
    expect(await b.rows('SELECT count(*) FROM items')).toEqual([['5']]);
  }
});

throughGateway("an execution with bad values harms no other client's", async ({ a, b, connect }) => {
  const sql = 'SELECT name FROM items WHERE id = ?';
  const good = await b.prepare(sql);
  await a.ok(wire.execute(await a.prepare(sql), [1]));
  for (const value of [
    { type: 253, bytes: Buffer.of(200, 1) },
    { type: 8, bytes: Buffer.of(1) },
    { type: 99, bytes: Buffer.of(1) },
  ]) {
    const client = await connect();
    client.send(wire.execute(await client.prepare(sql), [value]));
    expect(await b.value(wire.execute(good, [2]))).toBe('item 2');
    await client.read();
  }
});

throughGateway('commands without a reply are cut short harmlessly', async ({ b, connect }) => {
  for (const code of [0x18, 0x19]) {
    const client = await connect();
    await client.ok('BEGIN', 'DELETE FROM items');
    client.send({ ...wire.raw(code, 1), answer: 'none' }, wire.QUIT);
    await client.closed();
    expect(await b.value('SELECT count(*) FROM items')).toBe('5');
  }
});

sameAsDirect('a packet out of order ends its connection', async ({ a, b, isDirect }) => {
  await a.ok('BEGIN', 'DELETE FROM items');
  a.link.sequence = 5;
  a.link.write(wire.query('COMMIT').payload);
  const codes = await a.closed();
  if (!isDirect) expect(codes).toEqual([1156]);
  expect(await b.value('SELECT count(*) FROM items FOR UPDATE')).toBe('5');
});

sameAsDirect('half a command never runs, and holds no connection', async ({ a, b }) => {
  const packet = Buffer.concat(frame(wire.query('DELETE FROM items WHERE id = 0').payload, 0));
  a.link.socket.write(packet.subarray(0, -' WHERE id = 0'.length));
  await b.ok('SELECT count(*) FROM items');
  a.link.socket.end();
  await a.closed();
  expect(await b.value('SELECT count(*) FROM items')).toBe('5');
});
