/** For bytes that are kept. A short `Buffer.from` lies in a slab that all traffic shares, and keeps all of it alive. */
export function lastingCopy(bytes: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy;
}
