import { BadValue } from '../config-error.js';
import type { PropertyGroup } from '../property.js';
import { dataSize, duration } from '../quantities.js';
import { boolean, type ValueType } from '../value-types.js';

export const HEADERS = [
  'content-security-policy',
  'referrer-policy',
  'x-content-type-options',
  'x-frame-options',
  'x-permitted-cross-domain-policies',
  'x-xss-protection',
] as const;

const headerValue: ValueType<string> = {
  name: 'string',
  parse(text): string {
    if (!/^[\x20-\x7e]{1,4096}$/.test(text)) throw new BadValue('must be one line of up to 4096 ASCII characters');
    return text;
  },
};

interface HeaderProperty {
  readonly type: ValueType<string>;
  readonly default: string;
  readonly appliesTo: 'gateway';
  readonly effect: string;
}

function header(name: string, value: string): HeaderProperty {
  return {
    type: headerValue,
    default: value,
    appliesTo: 'gateway',
    effect: `The ${name} header of every HTTP response.`,
  };
}

export const HTTP = {
  'console.session-timeout': {
    type: duration('1s', '30d'),
    default: '12h',
    appliesTo: 'gateway',
    effect: 'How long a login to the console lasts.',
  },
  'console.max-result-size': {
    type: dataSize('1kB', '256MB'),
    default: '16MB',
    appliesTo: 'gateway',
    effect: 'How much of one result the SQL editor stores. Further rows are left out.',
  },
  'console.result-retention': {
    type: duration('1s', '7d'),
    default: '1h',
    appliesTo: 'gateway',
    effect: "How long the SQL editor keeps a statement's result.",
  },
  'stack-trace-visible': {
    type: boolean,
    default: 'false',
    appliesTo: 'gateway',
    effect:
      "Whether errors of the HTTP API and the console carry a stack trace, and Trino's errors their own. SQL clients never get the gateway's.",
  },
  'http-header.content-security-policy': header('Content-Security-Policy', "object-src 'none'"),
  'http-header.referrer-policy': header('Referrer-Policy', 'strict-origin-when-cross-origin'),
  'http-header.x-content-type-options': header('X-Content-Type-Options', 'nosniff'),
  'http-header.x-frame-options': header('X-Frame-Options', 'deny'),
  'http-header.x-permitted-cross-domain-policies': header('X-Permitted-Cross-Domain-Policies', 'master-only'),
  'http-header.x-xss-protection': header('X-XSS-Protection', '1; mode=block'),
} as const satisfies PropertyGroup;
