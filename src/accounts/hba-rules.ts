import { addressBytes, contains, type Network } from './network.js';

export type HbaMethod = 'scram-sha-256' | 'md5' | 'password' | 'trust' | 'reject';

export type NamePattern =
  { readonly kind: 'all' | 'sameuser' | 'samerole' } | { readonly kind: 'name' | 'member'; readonly name: string };

export interface HbaRule {
  readonly line: number;
  readonly transport: 'any' | 'tls' | 'plain';
  readonly databases: readonly NamePattern[];
  readonly users: readonly NamePattern[];
  readonly networks: readonly Network[];
  readonly method: HbaMethod;
}

export interface Visitor {
  readonly address: string;
  readonly encrypted: boolean;
  readonly warehouse: string;
  readonly database: string;
  readonly user: string;
}

/**
 * The first rule that matches. `roles` are those that the user is a member of; when they are not known, a membership
 * is assumed where it refuses and denied where it admits.
 */
export function findRule(
  rules: readonly HbaRule[],
  visitor: Visitor,
  roles: readonly string[] | undefined,
): HbaRule | undefined {
  const { user, database, warehouse, encrypted } = visitor;
  const bytes = addressBytes(visitor.address);
  return rules.find((rule) => {
    const isMember = (role: string): boolean => role === user || (roles?.includes(role) ?? rule.method === 'reject');
    const matches = (pattern: NamePattern, names: readonly string[]): boolean => {
      if (pattern.kind === 'name') return names.includes(pattern.name);
      if (pattern.kind === 'member') return isMember(pattern.name);
      if (pattern.kind === 'samerole') return isMember(database);
      return pattern.kind === 'all' || database === user;
    };
    return (
      rule.transport !== (encrypted ? 'plain' : 'tls') &&
      rule.networks.some((network) => contains(network, bytes)) &&
      rule.databases.some((pattern) => matches(pattern, [database, `${database}@${warehouse}`])) &&
      rule.users.some((pattern) => matches(pattern, [user]))
    );
  });
}
