import { expect } from 'vitest';
import { int32, message } from '../support/messages.js';
import { useStack } from '../support/stack.js';
import { ALICE, GATE } from '../support/stage.js';
import { WireClient } from '../support/wire-client.js';

const { sameAsDirect, throughGateway } = useStack();

sameAsDirect("the greeting reports the server's settings and the client's own", async ({ connect }) => {
  const client = await connect({ application_name: 'shop', datestyle: 'german', client_encoding: 'latin1' });
  const { reported } = client.greeting;
  expect(reported).toMatchObject({ application_name: 'shop', DateStyle: 'German, DMY', client_encoding: 'LATIN1' });
  expect(reported).toMatchObject({ session_authorization: 'alice', is_superuser: 'off' });
  client.transcript.push(...Object.entries(reported).map((pair) => `ParameterStatus ${pair}`));
});

sameAsDirect('start-up options hold on every server connection, without pinning one', async (stage) => {
  const client = await stage.connect({ options: '-c statement_timeout=200 --work-mem=5MB -capp.words=two\\ words' });
  await stage.hold();
  for (let round = 0; round < 2; round++) {
    expect(await client.error(`SELECT ${GATE}`)).toBe('57014');
    expect(await stage.b.value('SHOW statement_timeout')).toBe('0');
    expect((await client.ok('SHOW work_mem; SHOW app.words')).column).toEqual(['5MB', 'two words']);
    await stage.switchServer();
  }
});

sameAsDirect("a driver's SETs on connect pin no connection", async ({ crowd }) => {
  const clients = await crowd(4, { DateStyle: 'ISO', TimeZone: 'Europe/Paris' });
  for (const [index, client] of clients.entries()) {
    await client.extended('SET extra_float_digits = 3');
    await client.extended(`SET application_name = 'driver ${index}'`);
  }
  for (const [index, client] of clients.entries()) {
    expect(await client.value('SHOW application_name')).toBe(`driver ${index}`);
  }
});

const SHOW_BOTH = 'SHOW TimeZone; SHOW work_mem';

for (const reset of [
  'RESET TimeZone; RESET work_mem',
  'SET TIME ZONE LOCAL; SET work_mem TO DEFAULT',
  'RESET ALL',
  'DISCARD ALL',
]) {
  sameAsDirect(`${reset} returns to the start-up values`, async ({ connect, b, switchServer }) => {
    const client = await connect({ TimeZone: 'Asia/Tokyo', options: '-c work_mem=5MB' });
    await client.ok("SET TimeZone = 'Europe/Paris'", "SET work_mem = '6MB'");
    expect((await client.ok(reset)).reported).toEqual({ TimeZone: 'Asia/Tokyo' });
    expect((await client.ok(SHOW_BOTH)).column).toEqual(['Asia/Tokyo', '5MB']);
    expect((await b.ok(SHOW_BOTH)).column).toEqual(['UTC', '4MB']);
    await switchServer();
    expect((await client.ok(SHOW_BOTH)).column).toEqual(['Asia/Tokyo', '5MB']);
  });
}

sameAsDirect('RESET returns to the start-up value within its transaction and its text', async ({ connect }) => {
  const client = await connect({ options: '-c work_mem=5MB' });
  await client.ok('BEGIN', "SET work_mem = '6MB'", 'RESET work_mem');
  expect(await client.value('SHOW work_mem')).toBe('5MB');
  expect(await client.value("COMMIT; SET work_mem = '6MB'; RESET ALL; SHOW work_mem")).toBe('5MB');
});

sameAsDirect('a bad start-up setting refuses the login', async ({ tryLogin, b }) => {
  expect((await tryLogin({ options: '-c no_such_setting=1' })).code).toBe('42704');
  expect((await tryLogin({ TimeZone: 'Nowhere/Land' })).code).toBe('22023');
  expect((await tryLogin({ options: '-c log_statement=none' })).code).toBe('42501');
  expect(await b.value('SELECT 1')).toBe('1');
});

sameAsDirect('an unknown database refuses the login', async ({ tryLogin }) => {
  expect((await tryLogin({ database: 'missing' })).code).toBe('3D000');
});

sameAsDirect('a newer minor version and unknown extensions are negotiated away', async ({ endpoint, database }) => {
  const client = new WireClient(endpoint);
  const greeting = await client.logIn({ ...ALICE, database, '_pq_.unknown': 'on' }, 0x30063);
  expect(greeting.all('NegotiateProtocolVersion').join()).toContain('_pq_.unknown');
  expect(await client.value('SELECT 1')).toBe('1');
  await client.end();
});

throughGateway('requests for GSS and TLS are declined, and the login goes on', async ({ endpoint, database }) => {
  const client = new WireClient(endpoint);
  for (const request of [80877104, 80877103]) expect(await client.probe(message('', int32(request)))).toBe('N');
  expect((await client.logIn({ ...ALICE, database })).status).toBe('I');
  await client.end();
});
