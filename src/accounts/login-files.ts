import { constants, createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { Config } from '../config/config.js';
import { endPointHash } from './end-point-hash.js';
import { fileWarnings } from './file-warnings.js';
import { parseHbaFile } from './hba-file.js';
import type { HbaRule } from './hba-rules.js';
import { readTextFile } from './text-file.js';
import { parseUsersFile, type Users } from './users-file.js';

export interface ServerCertificate {
  readonly context: SecureContext;
  readonly endPointHash: Buffer | undefined;
}

export interface LoginFiles {
  readonly users: Users;
  /** Undefined: every address may try. */
  readonly hba: readonly HbaRule[] | undefined;
  readonly certificate: ServerCertificate | undefined;
}

export async function readLoginFiles({ auth, tls }: Config): Promise<LoginFiles> {
  const { usersFile, hbaFile } = auth;
  return {
    users: usersFile ? parseUsersFile(await readTextFile('auth.users-file', usersFile), usersFile) : new Map(),
    hba: hbaFile ? parseHbaFile(await readTextFile('auth.hba-file', hbaFile), hbaFile) : undefined,
    certificate: await readCertificate(tls),
  };
}

/** Rejects or gives warnings as start-up would, and writes nothing. */
export async function checkLoginFiles(config: Config): Promise<string[]> {
  return fileWarnings(config, await readLoginFiles(config));
}

async function readCertificate({ certFile, keyFile }: Config['tls']): Promise<ServerCertificate | undefined> {
  if (!certFile || !keyFile) return undefined;
  const cert = await readTextFile('tls.cert-file', certFile);
  const key = await readTextFile('tls.key-file', keyFile);
  try {
    const certificate = new X509Certificate(cert);
    const context = createSecureContext({ cert, key, secureOptions: constants.SSL_OP_NO_RENEGOTIATION });
    // OpenSSL accepts a key of another type than the certificate's, and then fails every handshake.
    if (!certificate.checkPrivateKey(createPrivateKey(key))) throw new Error('the key belongs to another certificate');
    return { context, endPointHash: endPointHash(certificate.raw) };
  } catch (error) {
    throw new Error(`${certFile} and ${keyFile} are not a PEM certificate and its key: ${(error as Error).message}`);
  }
}
