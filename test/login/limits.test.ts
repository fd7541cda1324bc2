import { once } from 'node:events';
import { connect } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cstring, int32, message, query, startup } from '../support/messages.js';
import { ScramClient } from '../support/scram.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';
import { type Door, openDoor } from './door.js';

const KEY = Buffer.concat([int32(1), int32(2)]);
const HELLO = startup({ user: 'sluice' });
const saslFirst = (text: string) => message('p', cstring('SCRAM-SHA-256'), int32(text.length), Buffer.from(text));

/** A client that has been asked for its password. */
async function asked(door: Door, user = 'sluice'): Promise<WireClient> {
  const client = new WireClient(door);
  client.send(startup({ user }));
  await client.until('Authentication');
  return client;
}

async function challenge(client: WireClient, first: string): Promise<string> {
  client.send(saslFirst(first));
  return (await client.until('Authentication')).messages[0]?.body.toString('utf8', 4) ?? '';
}

test('login-timeout covers the whole login, however steadily the bytes come, and ends with it', async () => {
  const door = await openDoor(undefined, { 'login-timeout': '1s' });
  const [prompt, slow, halfway] = [await WireClient.connect(door), new WireClient(door), await asked(door)];
  await challenge(halfway, new ScramClient().first);
  slow.send(int32(9000));
  const drip = setInterval(() => slow.socket.write('x'), 20);
  const replies = await Promise.all([slow.closed(), halfway.closed()]).finally(() => clearInterval(drip));
  for (const reply of replies) expect(reply.errorText).toBe('canceling authentication due to timeout');
  expect(prompt.socket.closed).toBe(false);
});

test('a stalled login holds a place, and gives it back even if the client never closes', async () => {
  const door = await openDoor(undefined, { 'max-clients': 1, 'login-timeout': '1s' });
  const stalled = await asked(door);
  stalled.socket.allowHalfOpen = true;
  expect((await new WireClient(door).logIn()).errorText).toBe('sorry, too many clients already (max-clients is 1)');
  await eventually(async () => (await new WireClient(door).logIn()).status, 'I');
  stalled.vanish();
});

test('past max-clients a cancel request passes, a silent client is dropped, and a reload makes room', async () => {
  const door = await openDoor(undefined, { 'max-clients': 1, 'login-timeout': '1h' });
  const seated = await WireClient.connect(door);
  const silent = new WireClient(door);
  await seated.cancel(KEY);
  await seated.cancel(KEY.subarray(0, 4));
  expect(door.seen.cancels).toEqual([[1, 2]]);
  expect((await silent.closed()).code).toBe('53300');
  await door.reload({ 'max-clients': 2 });
  expect((await new WireClient(door).logIn()).status).toBe('I');
  expect((await new WireClient(door).logIn()).code).toBe('53300');
});

test('a drain refuses logins, those under way too, and still takes cancel requests', async () => {
  const door = await openDoor(undefined);
  const [underWay, scram] = [await asked(door), new ScramClient()];
  const serverFirst = await challenge(underWay, scram.first);
  door.listener.stopAccepting();
  underWay.send(message('p', Buffer.from(scram.final(door.login.password, serverFirst))));
  expect((await underWay.closed()).code).toBe('57P03');
  expect((await new WireClient(door).logIn()).code).toBe('57P03');
  await underWay.cancel(KEY);
  expect(door.seen).toMatchObject({ logins: [], cancels: [[1, 2]] });
});

test('a statement sent with the last login message is handed on', async () => {
  const door = await openDoor(undefined);
  const [client, scram] = [await asked(door), new ScramClient()];
  const final = scram.final(door.login.password, await challenge(client, scram.first));
  await client.ask(message('p', Buffer.from(final)), query('SELECT 1'));
  expect(door.seen.logins[0]?.unread).toEqual(query('SELECT 1'));
});

test('the proof of one login is of no use in another', async () => {
  const door = await openDoor(undefined);
  const [first, second, scram] = [await asked(door), await asked(door), new ScramClient()];
  const final = message('p', Buffer.from(scram.final(door.login.password, await challenge(first, scram.first))));
  expect((await first.ask(final)).status).toBe('I');
  await challenge(second, scram.first);
  second.send(final);
  expect((await second.closed()).code).toBe('08P01');
});

test('an unknown user is challenged like a known one, with a steady salt of its own', async () => {
  const door = await openDoor(undefined);
  const salts = [];
  for (const user of ['sluice', 'nobody', 'nobody', 'other']) {
    const serverFirst = await challenge(await asked(door, user), 'n,,n=,r=abc');
    expect(serverFirst).toMatch(/^r=abc.{24},s=.{22}==,i=4096$/);
    salts.push(serverFirst.split(',')[1]);
  }
  expect(salts.map((salt) => salts.indexOf(salt))).toEqual([0, 1, 1, 3]);
});

test('a login damaged at any byte admits nobody, logs no fault and keeps no place', async () => {
  const door = await openDoor(undefined, { 'max-clients': 3 });
  const final = message('p', Buffer.from(`c=biws,r=abc,p=${'A'.repeat(43)}=`));
  const whole = Buffer.concat([message('', int32(80877103)), HELLO, saslFirst('n,,n=,r=abc'), final]);
  const damage = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(damage, async (changes) => {
      const bytes = Buffer.from(whole);
      for (const [at, value] of changes) bytes[at] = value;
      const socket = connect(door.port, door.host);
      await once(socket.end(bytes).resume(), 'close');
      expect(door.seen.logins).toEqual([]);
    }),
    { seed: 2, numRuns: 300 },
  );
  expect(door.takeLog('error')).toEqual([]);
  for (const _ of [1, 2, 3]) await eventually(async () => (await new WireClient(door).logIn()).status, 'I');
});
