import type { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Sources } from '../../catalog/sources.js';
import type { Statements } from '../editor/statements.js';
import type { Logins } from '../login/logins.js';
import type { LockReports } from '../monitor/lock-reports.js';
import type { Monitor } from '../monitor/monitor.js';
import type { LogReader } from '../query-log/log-reader.js';
import type { Caller } from './caller.js';
import type { InputOf, ResponseOf, ROUTES, RouteName } from './contract/index.js';

export interface Services {
  readonly sources: Sources;
  readonly monitor: Monitor;
  readonly logins: Logins;
  readonly lockReports: LockReports;
  readonly logReader: LogReader;
  readonly statements: Statements;
}

export type Context<Name extends RouteName> = Services &
  InputOf<Name> & {
    readonly request: FastifyRequest;
    readonly reply: FastifyReply;
  } & ((typeof ROUTES)[Name]['access'] extends 'anyone' ? unknown : { readonly caller: Caller });

type Answer<Name extends RouteName> = ResponseOf<Name> extends string ? Readable : ResponseOf<Name>;

/** The compiler holds each handler to its route's schemas. */
export type Handlers<Names extends RouteName = RouteName> = {
  readonly [Name in Names]: (context: Context<Name>) => Answer<Name> | Promise<Answer<Name>>;
};
