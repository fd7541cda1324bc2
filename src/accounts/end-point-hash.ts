import { createHash } from 'node:crypto';

/** Object identifiers in DER. RSA-PSS names its hash in its parameters, the others in the identifier itself. */
const HASHES: Readonly<Record<string, readonly string[]>> = {
  // RFC 5929 replaces MD5 and SHA-1 with SHA-256.
  sha256: [
    '2a864886f70d010104',
    '2a864886f70d010105',
    '2a864886f70d01010b',
    '2a8648ce3d0401',
    '2a8648ce3d040302',
    '608648016503040201',
  ],
  sha224: ['2a864886f70d01010e', '2a8648ce3d040301', '608648016503040204'],
  sha384: ['2a864886f70d01010c', '2a8648ce3d040303', '608648016503040202'],
  sha512: ['2a864886f70d01010d', '2a8648ce3d040304', '608648016503040203'],
};

/** The `tls-server-end-point` data of a DER certificate. Undefined where its signature names no hash, as Ed25519's. */
export function endPointHash(certificate: Buffer): Buffer | undefined {
  const signedPart = contentOf(certificate, contentOf(certificate, 0).start);
  const { start, end } = contentOf(certificate, signedPart.end);
  const algorithm = certificate.subarray(start, end);
  const found = Object.entries(HASHES).find(([, ids]) => ids.some((id) => algorithm.includes(id, 0, 'hex')));
  return found && createHash(found[0]).update(certificate).digest();
}

function contentOf(der: Buffer, at: number): { start: number; end: number } {
  const first = der.readUInt8(at + 1);
  const lengthBytes = first < 0x80 ? 0 : first - 0x80;
  const start = at + 2 + lengthBytes;
  return { start, end: start + (lengthBytes === 0 ? first : der.readUIntBE(at + 2, lengthBytes)) };
}
