import { expect } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { int32, message, startup } from '../support/messages.js';
import { runProgram } from '../support/run-program.js';
import { scratch } from '../support/scratch.js';
import { useStack } from '../support/stack.js';
import { ALICE, GATE } from '../support/stage.js';
import { WireClient } from '../support/wire-client.js';

const { certFile, keyFile } = makeCertificate(scratch().dir);
const stack = useStack({ postgres: { tls: true }, set: { 'tls.cert-file': certFile, 'tls.key-file': keyFile } });
const { sameAsDirect, throughGateway, withOwnGateway } = stack;

sameAsDirect('channel_binding=require logs in over TLS', async ({ endpoint, database }) => {
  const url = `${endpoint.url({ ...ALICE, database })}?sslmode=require&channel_binding=require`;
  expect(await runProgram(stack.server.bin('psql'), ['-XAtc', 'SELECT current_user', url])).toBe('alice\n');
});

throughGateway("a client can verify the gateway's certificate", async ({ endpoint, database }) => {
  const url = `${endpoint.url({ ...ALICE, database })}?sslmode=verify-full&sslrootcert=${certFile}`;
  const output = await runProgram(stack.server.bin('psql'), ['-XAtc', "SELECT repeat('x', 3000000)", url]);
  expect(output).toHaveLength(3_000_001);
});

throughGateway('plain bytes sent behind the request for TLS are not taken for a login', async ({ endpoint }) => {
  const client = new WireClient(endpoint);
  client.send(message('', int32(80877103)), startup({ user: 'alice' }));
  expect((await client.closed()).kinds).not.toContain('Authentication');
});

withOwnGateway(
  'statements and cancels reach a server over verified TLS',
  () => ({ urlSuffix: `?sslmode=verify-full&sslrootcert=${stack.server.certificate?.certFile}` }),
  async ({ a, direct, hold, blocked }) => {
    await hold();
    const reply = a.error(`SELECT ${GATE}`);
    await blocked(1);
    expect(await direct.value('SELECT ssl FROM pg_stat_ssl JOIN pg_locks USING (pid) WHERE NOT granted')).toBe('t');
    await a.cancel();
    expect(await reply).toBe('57014');
  },
);
