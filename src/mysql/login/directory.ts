import type { TextRow } from '../../statement/plan.js';
import { NATIVE } from './plugins.js';

export interface AccountName {
  readonly user: string;
  readonly host: string;
}

export interface Account extends AccountName {
  readonly plugin: string;
  /** What is stored for its password, and for a second one during a rotation. */
  readonly verifiers: readonly string[];
  /** Changes with its password, lock and expiry. */
  readonly version: string;
}

const SHARED_TABLES = ['db', 'tables_priv', 'columns_priv', 'procs_priv', 'proxies_priv'];

/** Its rows change whenever an account or a grant does. */
export function checksumSql(isMariaDb: boolean): string {
  const own = isMariaDb ? ['global_priv', 'roles_mapping'] : ['user', 'global_grants', 'role_edges', 'default_roles'];
  return `CHECKSUM TABLE ${[...own, ...SHARED_TABLES].map((table) => `mysql.${table}`).join(', ')}`;
}

/** Two statements, whose rows make a `Directory`. */
export function directorySql(isMariaDb: boolean): string {
  return isMariaDb
    ? 'SELECT User, Host, Priv FROM mysql.global_priv; SELECT User, Role FROM mysql.roles_mapping'
    : `SELECT User, Host, JSON_OBJECT('plugin', plugin, 'authentication_string', authentication_string,
         'attributes', User_attributes, 'state', JSON_ARRAY(account_locked, password_expired, ssl_type))
       FROM mysql.user; SELECT TO_USER, FROM_USER FROM mysql.role_edges`;
}

interface Method {
  readonly plugin?: string;
  readonly authentication_string?: string;
}

interface Details extends Method {
  readonly is_role?: boolean;
  /** MariaDB's alternatives. An empty one stands for the main method. */
  readonly auth_or?: readonly Method[];
  readonly attributes?: { readonly additional_password?: string } | null;
}

/** A server's accounts and who has which role. */
export class Directory {
  private readonly accounts = new Map<string, Account[]>();
  private readonly granted = new Map<string, string[]>();

  constructor(accounts: readonly TextRow[], edges: readonly TextRow[]) {
    for (const [user, host, json] of accounts) {
      const details = parseDetails(json ?? '');
      if (details.is_role) continue;
      append(this.accounts, user ?? '', { user: user ?? '', host: host ?? '', version: `${json}`, ...read(details) });
    }
    for (const [member, role] of edges) append(this.granted, member ?? '', role ?? '');
  }

  /** Those that a login under this name can land on, which includes the anonymous ones. */
  candidates(user: string): Account[] {
    return [user, ''].flatMap((name) => this.accounts.get(name) ?? []);
  }

  /** Direct and indirect. */
  rolesOf(user: string): string[] {
    const roles = new Set(this.granted.get(user));
    for (const role of roles) for (const further of this.granted.get(role) ?? []) roles.add(further);
    return [...roles];
  }
}

/** One damaged row must not keep the other accounts out. */
function parseDetails(json: string): Details {
  try {
    return JSON.parse(json) ?? {};
  } catch {
    return {};
  }
}

function read(details: Details): Pick<Account, 'plugin' | 'verifiers'> {
  const methods = [details, ...(details.auth_or ?? [])];
  const plugin = methods.some((each) => each.plugin === NATIVE) ? NATIVE : details.plugin || NATIVE;
  const stored = methods.filter((each) => (each.plugin || NATIVE) === plugin).map((each) => each.authentication_string);
  return { plugin, verifiers: [...stored, details.attributes?.additional_password].flatMap((each) => each || []) };
}

function append<Value>(lists: Map<string, Value[]>, key: string, value: Value): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}
