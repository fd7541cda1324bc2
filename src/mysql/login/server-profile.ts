import { Capability, Status } from '../protocol/codes.js';
import type { ServerFacts } from './client-login.js';
import { type Collation, UTF8MB4 } from './collations.js';
import type { Directory } from './directory.js';
import { type Greeting, IMPLEMENTED } from './greeting.js';
import { NATIVE } from './plugins.js';
import type { Standing } from './standing.js';

/** What a server said at the latest lookup. */
export interface ServerProfile {
  readonly greeting: Pick<Greeting, 'version' | 'capabilities' | 'collation' | 'plugin'>;
  readonly facts: ServerFacts;
  readonly collations: ReadonlyMap<number, Collation>;
  readonly defaultCollation: Collation;
  /** Whether accounts can name hosts, and not only addresses. */
  readonly resolvesNames: boolean;
  /** That of the backend URL's account. */
  readonly ownStanding: Standing | undefined;
  /** Undefined when that account may not read the grant tables. */
  readonly directory: Directory | undefined;
  /** Changes with any account or grant, and the settings that bear on a login. Undefined without a directory. */
  readonly stamp: string | undefined;
}

/** Stands in for a server that has never answered. A client that is greeted so can work with either kind later. */
export const UNKNOWN_SERVER: ServerProfile = {
  greeting: {
    version: '5.7.0-Sluice',
    capabilities: IMPLEMENTED & ~(Capability.DeprecateEof | Capability.SessionTrack),
    collation: UTF8MB4,
    plugin: NATIVE,
  },
  facts: { isMariaDb: false, version: 50_700, sqlMode: '', status: Status.Autocommit, maxConnections: 151 },
  collations: new Map([
    [8, { name: 'latin1_swedish_ci', charset: 'latin1' }],
    [33, { name: 'utf8mb3_general_ci', charset: 'utf8mb3' }],
  ]),
  defaultCollation: { name: 'utf8mb4_general_ci', charset: 'utf8mb4' },
  resolvesNames: false,
  ownStanding: undefined,
  directory: undefined,
  stamp: undefined,
};

/** As on the server, an unknown id means its default. */
export function collationOf({ collations, defaultCollation }: ServerProfile, id: number): Collation {
  return collations.get(id) ?? defaultCollation;
}

/** An id that fits in a handshake's one byte: `id` itself, or else another of its character set. */
export function handshakeCollation(profile: ServerProfile, id: number): number {
  if (id <= 0xff) return id;
  const { charset } = collationOf(profile, id);
  return [...profile.collations].find(([other, each]) => other <= 0xff && each.charset === charset)?.[0] ?? UTF8MB4;
}

export function versionNumber(text: string): number {
  const [major = 0, minor = 0, patch = 0] = text.split('.').map((part) => Number.parseInt(part, 10));
  return major * 10_000 + minor * 100 + patch;
}

export function newSessionStatus(isMariaDb: boolean, sqlMode: string, autocommit: boolean): number {
  const modes = sqlMode.split(',');
  return (
    (autocommit ? Status.Autocommit : 0) |
    (modes.includes('NO_BACKSLASH_ESCAPES') ? Status.NoBackslashEscapes : 0) |
    (isMariaDb && modes.includes('ANSI_QUOTES') ? Status.AnsiQuotes : 0)
  );
}
