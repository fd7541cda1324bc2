import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratch } from '../support/scratch.js';
import { WireClient } from '../support/wire-client.js';
import { type Door, openDoor } from './door.js';
import { type Account, attempt, createUser, psqlUser, usersFile, useServer, verifierOf } from './support.js';

describe('on PostgreSQL', () => {
  const server = useServer({ hba: 'host all all 127.0.0.1/32 md5' });
  const listing = (...accounts: Account[]) =>
    openDoor(server(), { 'auth.method': 'file', 'auth.users-file': usersFile(...accounts) });

  test.each([
    ['plain', 'scram-sha-256'],
    ['plain', 'md5'],
    ['hashed', 'scram-sha-256'],
    ['hashed', 'md5'],
  ])('a %s entry logs in to a server that stores %s', async (form, encryption) => {
    const account = await createUser(server(), { password: 'a "quoted"\u00a0pässword', encryption });
    const password = form === 'plain' ? account.password : await verifierOf(server(), account);
    const door = await listing({ ...account, password });
    expect(await psqlUser(server(), door.url(account))).toBe(account.user);
    expect(await attempt(door, { ...account, password: 'wrong' })).toMatch(/^28P01/);
  });

  test('an account needs an entry with a password, and the consent of the server', async () => {
    const [unlisted, blank] = [await createUser(server()), await createUser(server())];
    const locked = await createUser(server(), { attributes: 'NOLOGIN' });
    const expired = await createUser(server(), { attributes: "VALID UNTIL '2001-01-01'" });
    const cleared = await createUser(server(), { password: '' }).then(({ user }) => ({ user, password: 'old' }));
    const dropped = { user: 'dropped', password: 'old' };
    const door = await listing({ ...blank, password: '' }, locked, expired, cleared, dropped);
    for (const account of [unlisted, blank, { ...blank, password: '' }, expired, cleared, dropped]) {
      expect((await new WireClient(door).logIn(account)).code, account.user).toBe('28P01');
    }
    expect(await attempt(door, locked)).toMatch(/^28000/);
    expect(door.seen.logins).toEqual([]);
  });

  test('an MD5 entry for a server that wants SCRAM says what to use', async () => {
    const account = await createUser(server(), { encryption: 'md5' });
    const door = await listing({ ...account, password: await verifierOf(server(), account) });
    await server().query(`ALTER USER ${account.user} PASSWORD '${account.password}'`);
    expect(await attempt(door, account)).toMatch(/^28P01 .*asks for a SCRAM proof .*plain password/);
  });

  test('a reload applies a good file, and a bad one changes nothing', async () => {
    const [first, second] = [await createUser(server()), await createUser(server())];
    const path = usersFile(first);
    const door = await openDoor(server(), { 'auth.method': 'file', 'auth.users-file': path });
    writeFileSync(path, `"${second.user}" "${second.password}"\nbroken`);
    await expect(door.reload()).rejects.toThrow(`${path}:2: `);
    expect(await attempt(door, first)).toBe(first.user);
    expect(await attempt(door, second)).toMatch(/^28P01/);
    await door.reload({ 'auth.users-file': usersFile(second) });
    expect(await attempt(door, first)).toMatch(/^28P01/);
    expect(await attempt(door, second)).toBe(second.user);
  });

  test('a file that is empty, or that nothing uses, gets a warning', async () => {
    expect((await listing()).takeLog('warn')).toEqual([expect.stringContaining('lists no user')]);
    const door = await openDoor(server(), { 'auth.users-file': usersFile(server().login) });
    expect(door.takeLog('warn')).toEqual([expect.stringContaining('auth.users-file has no effect')]);
    expect((await listing(server().login)).takeLog('warn')).toEqual([]);
  });
});

describe('on the embedded database', () => {
  const outcome = async (door: Door, startup = {}) => {
    const { code, status } = await new WireClient(door).logIn(startup);
    return code ?? status;
  };

  test('the password is made once, and kept for the owner only', async () => {
    const dataDir = join(scratch().dir, 'data');
    const door = await openDoor(undefined, { 'data-dir': dataDir });
    const kept = join(dataDir, 'embedded-password.json');
    expect(JSON.parse(readFileSync(kept, 'utf8'))).toEqual({ format: 1, password: door.login.password });
    expect(statSync(kept).mode & 0o777).toBe(0o600);
    expect(await outcome(await openDoor(undefined, { 'data-dir': dataDir }), door.login)).toBe('I');
    expect(await outcome(await openDoor(undefined), door.login)).toBe('28P01');
    writeFileSync(kept, '{"format":1,"password":"cut sho');
    await expect(openDoor(undefined, { 'data-dir': dataDir })).rejects.toThrow(/^\S+ is damaged or from a newer/);
  });

  test('further users come from the users file, which cannot replace the built-in one', async () => {
    const alice = { user: 'alice', password: 'alice-secret' };
    const path = usersFile(alice, { user: 'sluice', password: 'listed' });
    const door = await openDoor(undefined, { 'embedded.password': 'chosen', 'auth.users-file': path });
    expect(door.takeLog('warn')).toEqual([expect.stringContaining('embedded.password')]);
    expect(await outcome(door, { password: 'chosen' })).toBe('I');
    expect(await outcome(door, alice)).toBe('I');
    expect(door.seen.logins.map(({ isAdmin }) => isAdmin)).toEqual([true, false]);
    expect(await outcome(door, { password: 'listed' })).toBe('28P01');
    expect(await outcome(door, { user: 'bob', password: 'chosen' })).toBe('28P01');
    expect(await outcome(door, { ...alice, database: 'alice' })).toBe('3D000');
  });

  test("a MySQL server's hash in the users file is no password here, and gets a warning", async () => {
    const hashed = { user: 'alice', password: `*${'AB'.repeat(20)}` };
    const door = await openDoor(undefined, { 'auth.users-file': usersFile(hashed) });
    expect(door.takeLog('warn')).toEqual([expect.stringContaining('"alice" cannot log in: its hash is for MySQL')]);
    expect(await outcome(door, hashed)).toBe('28P01');
  });
});
