import { findRule, type HbaMethod } from '../../accounts/hba-rules.js';
import type { LoginFiles } from '../../accounts/login-files.js';
import type { Secret } from '../../accounts/secret.js';
import type { PostgresBackend } from '../../config/config.js';
import { SqlError } from '../../errors.js';
import type { ServerLink } from '../server-link.js';
import type { Challenger } from './challenger.js';
import type { ClientChannel } from './client-channel.js';
import type { Credentials } from './server-authentication.js';
import type { Startup } from './startup-packet.js';

/** A client that has said who it is, and has yet to prove it. */
export interface Applicant {
  readonly channel: ClientChannel;
  readonly address: string;
  readonly startup: Startup;
  readonly files: LoginFiles;
}

/** What a warehouse grants to a client that has proved it. */
export interface Admission {
  readonly fingerprint: string;
  readonly isUnconfirmed?: boolean;
  readonly connect: ((backend: PostgresBackend) => Promise<ServerLink>) | undefined;
}

/** Throws unless the host rules let the client try a password. `roles` is undefined when memberships are unknown. */
export function checkHostRules(applicant: Applicant, roles: readonly string[] | undefined): HbaMethod | undefined {
  const { address, files, startup } = applicant;
  if (!files.hba) return undefined;
  const { user, database } = startup;
  const { encrypted } = applicant.channel;
  const rule = findRule(files.hba, { address, encrypted, user, database, warehouse: startup.warehouse.name }, roles);
  if (rule && rule.method !== 'reject') return rule.method;
  const verdict = rule ? 'pg_hba.conf rejects connection' : 'no pg_hba.conf entry';
  const encryption = encrypted ? 'SSL encryption' : 'no encryption';
  throw new SqlError(
    '28000',
    `${verdict} for host "${address}", user "${user}", database "${database}", ${encryption}`,
  );
}

/** The client's entry in the users file. */
export function listedSecret({ files, startup }: Applicant): Secret | undefined {
  const entry = files.users.get(startup.user);
  return entry?.kind === 'native' ? undefined : entry;
}

/** A missing secret, a wrong password and an MD5 secret where the rule asks for SCRAM all fail alike. */
export async function checkPassword(
  challenger: Challenger,
  { channel, startup }: Applicant,
  secret: Secret | undefined,
  method: HbaMethod | undefined,
): Promise<Credentials> {
  const usable = secret?.kind === 'md5' && method === 'scram-sha-256' ? undefined : secret;
  const credentials = await challenger.challenge(channel, startup.user, usable);
  if (!credentials) throw wrongPassword(startup.user);
  return credentials;
}

export function wrongPassword(user: string): SqlError {
  return new SqlError('28P01', `password authentication failed for user "${user}"`);
}
