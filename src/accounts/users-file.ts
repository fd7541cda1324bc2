import { isNativeVerifier, parseSecret, type Secret } from './secret.js';
import { storedName } from './stored-name.js';
import { forEachLine } from './text-file.js';

/** A MySQL server's hash. Its text is no password, for clients of the other protocol either. */
export interface NativeVerifier {
  readonly kind: 'native';
  readonly verifier: string;
}

export type Users = ReadonlyMap<string, Secret | NativeVerifier>;

const ENTRY = /^"((?:[^"]|"")+)"\s+"((?:[^"]|"")*)"(?:\s|$)/;

/** Reads PgBouncer's `userlist.txt`. An error never quotes its line, which holds a password. */
export function parseUsersFile(text: string, file: string): Users {
  const users = new Map<string, Secret | NativeVerifier>();
  forEachLine(text, file, (line) => {
    const entry = line.trim();
    if (entry === '' || entry.startsWith(';') || entry.startsWith('#')) return;
    const [, user, password] = ENTRY.exec(entry)?.map((field) => field.replaceAll('""', '"')) ?? [];
    if (user === undefined || password === undefined) {
      throw new Error('expected "user" "password", each in straight double quotes, with a space between them');
    }
    const secret = isNativeVerifier(password)
      ? ({ kind: 'native', verifier: password } as const)
      : parseSecret(password);
    if (secret) users.set(storedName(user), secret);
    else users.delete(storedName(user));
  });
  return users;
}
