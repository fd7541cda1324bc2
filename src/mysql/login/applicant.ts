import { findRule } from '../../accounts/hba-rules.js';
import type { LoginFiles } from '../../accounts/login-files.js';
import { MysqlError } from '../protocol/errors.js';
import type { PayloadChannel } from './client-login.js';
import type { LoginRequest } from './login-request.js';

/** A client that has said who it is, and has yet to prove it. */
export interface Applicant {
  readonly channel: PayloadChannel;
  readonly address: string;
  readonly encrypted: boolean;
  readonly request: LoginRequest;
  /** What the request's proof answers. Undefined: the client must be challenged anew. */
  readonly nonce: Buffer | undefined;
  readonly warehouse: string;
  readonly user: string;
  readonly database: string;
  readonly files: LoginFiles;
  /** Work that waits for its turn is dropped once the client has gone. */
  isWaiting(): boolean;
}

/** Throws unless the host rules let the client try a password. `roles` is undefined when memberships are unknown. */
export function checkHostRules(applicant: Applicant, roles: readonly string[] | undefined): void {
  const { address, user, database, encrypted, files } = applicant;
  if (!files.hba) return;
  const rule = findRule(files.hba, applicant, roles);
  if (rule && rule.method !== 'reject') return;
  const login = `user '${user}', database '${database}', ${encrypted ? 'TLS' : 'no TLS'}`;
  throw new MysqlError(1130, 'HY000', `Host '${address}' is not allowed to connect by auth.hba-file (${login})`);
}
