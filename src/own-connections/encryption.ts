import { readFile } from 'node:fs/promises';
import type { ServerBackend, SslMode } from '../config/config.js';

export interface Tls {
  readonly ca: Buffer | undefined;
  readonly rejectUnauthorized: boolean;
  readonly checksName: boolean;
}

const ATTEMPTS: Readonly<Record<SslMode, readonly [usesTls: boolean, thenUsesTls?: boolean]>> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
};

/** Connects with and without TLS, in the order and with the checks that the URL asks for. */
export async function withEncryption<Result>(
  { host, sslMode, sslRootCert }: ServerBackend,
  connect: (tls: Tls | undefined) => Promise<Result>,
): Promise<Result> {
  const [first, second] = ATTEMPTS[host.startsWith('/') ? 'disable' : sslMode];
  const attempt = async (usesTls: boolean): Promise<Result> => {
    if (!usesTls) return connect(undefined);
    const ca = sslRootCert === undefined ? undefined : await readFile(sslRootCert);
    return connect({
      ca,
      rejectUnauthorized: ca !== undefined || sslMode.startsWith('verify'),
      checksName: sslMode === 'verify-full' || ca === undefined,
    });
  };
  return second === undefined ? attempt(first) : attempt(first).catch(() => attempt(second));
}
