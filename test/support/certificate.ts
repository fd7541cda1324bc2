import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';

export interface Certificate {
  /** Self-signed, so it is also the CA file. */
  readonly certFile: string;
  readonly keyFile: string;
}

/** A certificate for localhost and 127.0.0.1. */
export function makeCertificate(dir: string, name = 'server'): Certificate {
  const certFile = join(dir, `${name}.crt`);
  const keyFile = join(dir, `${name}.key`);
  const request = 'req -x509 -newkey rsa:2048 -nodes -sha256 -days 2 -subj /CN=localhost'.split(' ');
  const names = ['-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
  execFileSync('openssl', [...request, ...names, '-out', certFile, '-keyout', keyFile], { stdio: 'pipe' });
  chmodSync(keyFile, 0o600);
  return { certFile, keyFile };
}
