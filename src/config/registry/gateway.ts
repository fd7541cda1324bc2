import type { PropertyGroup } from '../property.js';
import { dataSize, duration } from '../quantities.js';
import { address, integer, oneOf, orNone, path } from '../value-types.js';
import { timeout } from './timeout.js';

const port = integer(0, 65_535);

export const PROCESS = {
  host: {
    type: address,
    default: '127.0.0.1',
    appliesTo: 'gateway',
    needsRestart: true,
    effect: 'The address that every listener binds to.',
  },
  port: {
    type: port,
    default: '6432',
    appliesTo: 'gateway',
    needsRestart: true,
    effect: 'The port for PostgreSQL clients. 0 picks a free one.',
  },
  'http-port': {
    type: port,
    default: '6480',
    appliesTo: 'gateway',
    needsRestart: true,
    effect: 'The port for the console, the API and the metrics. 0 picks a free one.',
  },
  'mysql-port': {
    type: port,
    default: '6033',
    appliesTo: 'mysql',
    needsRestart: true,
    effect: 'The port for MySQL and MariaDB clients, open only if a warehouse is one of those. 0 picks a free one.',
  },
  'data-dir': {
    type: path,
    default: './sluice-data',
    appliesTo: 'gateway',
    needsRestart: true,
    effect: 'Holds the queue definitions, the query log and the embedded database.',
  },
  'log.level': {
    type: oneOf('debug', 'info', 'warn', 'error'),
    default: 'info',
    appliesTo: 'gateway',
    effect: "The least severe kind of message in the gateway's own log.",
  },
  'shutdown.drain-timeout': {
    type: duration('0s', '24d'),
    default: '30s',
    appliesTo: 'gateway',
    effect: 'How long a shutdown waits for running statements and open transactions.',
  },
} as const satisfies PropertyGroup;

export const CLIENTS = {
  'max-clients': {
    type: integer(1, 1_000_000),
    default: '20000',
    appliesTo: 'gateway',
    effect: 'Client connections open at once. Further ones are refused.',
  },
  'max-message-size': {
    type: dataSize('1kB', '1GB'),
    default: '256MB',
    appliesTo: 'gateway',
    effect: 'The largest protocol message that a client may send. A larger one ends its connection.',
  },
  'max-prepared-statements': {
    type: integer(1, 10_000_000),
    default: '100000',
    appliesTo: 'gateway',
    effect: 'Named prepared statements that one client may hold.',
  },
  'login-timeout': {
    type: timeout,
    default: '15s',
    appliesTo: 'gateway',
    effect: 'How long a client may take from connecting to being logged in.',
  },
  'idle-transaction-timeout': {
    type: orNone(timeout),
    default: 'none',
    appliesTo: 'gateway',
    effect: 'How long a client may sit idle inside a transaction before it is disconnected.',
  },
} as const satisfies PropertyGroup;
