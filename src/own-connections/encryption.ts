import { readFile } from 'node:fs/promises';
import type { ServerBackend, SslMode } from '../config/config.js';
import { deadline } from '../wire/deadline.js';
import { ServerFailure } from './connection.js';

export interface Tls {
  readonly ca: Buffer | undefined;
  readonly rejectUnauthorized: boolean;
  readonly checksName: boolean;
}

/** A failure that the other choice of encryption may mend. After any other, the password is not sent again. */
export class WrongEncryption extends ServerFailure {
  constructor(message: string) {
    super('unavailable', message);
  }
}

const ATTEMPTS: Readonly<Record<SslMode, readonly [usesTls: boolean, thenUsesTls?: boolean]>> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
};

/**
 * Connects with and without TLS, in the order and with the checks that the URL asks for. `connect` gives the signal to
 * its socket: a driver's own timeout would not cover the statements that set a connection up.
 */
export async function withEncryption<Result>(
  { host, sslMode, sslRootCert }: ServerBackend,
  timeoutMs: number,
  connect: (tls: Tls | undefined, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const [first, second] = ATTEMPTS[host.startsWith('/') ? 'disable' : sslMode];
  const patience = new AbortController();
  const { signal } = patience;
  const timer = deadline(timeoutMs, () => patience.abort());
  const attempt = async (usesTls: boolean): Promise<Result> => {
    if (!usesTls) return connect(undefined, signal);
    const ca = sslRootCert === undefined ? undefined : await readFile(sslRootCert);
    signal.throwIfAborted();
    const rejectUnauthorized = ca !== undefined || sslMode.startsWith('verify');
    return connect({ ca, rejectUnauthorized, checksName: sslMode === 'verify-full' || ca === undefined }, signal);
  };
  try {
    return await attempt(first).catch((error: unknown) => {
      if (second === undefined || signal.aborted || !(error instanceof WrongEncryption)) throw error;
      return attempt(second).catch((later: unknown) => {
        const isAnother = later instanceof WrongEncryption && later.message !== error.message;
        throw isAnother ? new WrongEncryption(`${error.message}; ${later.message}`) : later;
      });
    });
  } catch (error) {
    throw signal.aborted ? new ServerFailure('unavailable', `no answer within ${Math.round(timeoutMs)} ms`) : error;
  } finally {
    clearTimeout(timer);
  }
}
