import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';

/** Four bytes each for IPv4, sixteen for IPv6. */
export interface Network {
  readonly address: readonly number[];
  readonly mask: readonly number[];
}

const MAPPED_PREFIX_BYTES = 12;

/** An IPv4 client of a dual-stack listener arrives as `::ffff:a.b.c.d`. */
export function plainAddress(address: string): string {
  return address.replace(/^::ffff:(?=\d+\.)/i, '');
}

export function isLoopback(address: string): boolean {
  return isIP(address) !== 0 && parseAddress(plainAddress(address)).range() === 'loopback';
}

export function parseCidr(text: string): Network {
  const [, address = '', bits = ''] = /^(.*)\/(\d{1,3})$/.exec(text) ?? [];
  const size = isIP(address) === 4 ? 32 : 128;
  if (!isIP(address) || Number(bits) > size) throw new Error(`"${text}" is not a valid CIDR address`);
  const family = size === 32 ? ipaddr.IPv4 : ipaddr.IPv6;
  return network(address, family.subnetMaskFromPrefixLength(Number(bits)).toByteArray());
}

export function parseMasked(address: string, mask: string): Network {
  if (isIP(mask) !== isIP(address)) throw new Error(`${address} needs a /length or a mask of its own family after it`);
  return network(address, parseAddress(mask).toByteArray());
}

/** This machine's own addresses, or the subnets that they are in. */
export function ownNetworks(extent: 'samehost' | 'samenet'): Network[] {
  return Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .map(({ address, netmask, family }) =>
      extent === 'samenet' ? parseMasked(address, netmask) : parseCidr(`${address}/${family === 'IPv4' ? 32 : 128}`),
    );
}

export function addressBytes(address: string): number[] {
  return parseAddress(plainAddress(address)).toByteArray();
}

export function contains({ address, mask }: Network, bytes: readonly number[]): boolean {
  return (
    bytes.length === address.length &&
    bytes.every((byte, index) => ((byte ^ (address[index] as number)) & (mask[index] as number)) === 0)
  );
}

function network(text: string, mask: number[]): Network {
  const parsed = parseAddress(text);
  const mapped = parsed.range() === 'ipv4Mapped' && mask.slice(0, MAPPED_PREFIX_BYTES).every((byte) => byte === 255);
  const from = mapped ? MAPPED_PREFIX_BYTES : 0;
  return { address: parsed.toByteArray().slice(from), mask: mask.slice(from) };
}

function parseAddress(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  return ipaddr.parse(text.replace(/%.*/, ''));
}
