import type { PropertyGroup } from '../property.js';
import { boolean, listOf, oneOf, path, string } from '../value-types.js';

export const ACCESS = {
  'auth.method': {
    type: oneOf('catalog', 'passthrough', 'file'),
    default: 'catalog',
    appliesTo: 'server',
    effect:
      'How a password for a PostgreSQL or MySQL warehouse is checked: against the verifier that the server stores ' +
      '(catalog), by trying it on the server (passthrough), or against auth.users-file (file).',
  },
  'auth.users-file': {
    type: path,
    appliesTo: 'gateway',
    effect:
      "Users and passwords in PgBouncer's userlist.txt format, for auth.method=file and for DuckDB and Trino warehouses.",
  },
  'auth.hba-file': {
    type: path,
    whenUnset: 'every address may try to log in',
    appliesTo: 'gateway',
    effect: 'Rules in pg_hba.conf format that say who may connect from where.',
  },
  'openlookeng.admins': {
    type: listOf(string),
    default: '',
    appliesTo: 'gateway',
    effect: "Users who, like the account in the warehouse's URL, may change definitions and see everyone's statements.",
  },
  'tls.cert-file': {
    type: path,
    whenUnset: 'clients are not offered TLS',
    appliesTo: 'gateway',
    effect: 'The PEM certificate chain shown to SQL clients and browsers. Needs tls.key-file.',
  },
  'tls.key-file': {
    type: path,
    appliesTo: 'gateway',
    effect: 'The PEM private key of tls.cert-file.',
  },
  'tls.required': {
    type: boolean,
    default: 'false',
    appliesTo: 'gateway',
    effect: 'Whether clients that do not use TLS are refused. Needs tls.cert-file.',
  },
} as const satisfies PropertyGroup;
