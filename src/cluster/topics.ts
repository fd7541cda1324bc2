import type { ClientFacts } from '../admission/ticket.js';
import type { ServerNews } from '../servers/topology.js';

export type SignalAction = 'cancel' | 'terminate';

/** Who is looking. */
export interface Viewer {
  readonly isAdmin: boolean;
  readonly facts: ClientFacts;
}

export interface ListedClient {
  readonly pid: number;
  readonly facts: ClientFacts;
  readonly engine: string;
}

export interface GatewayLoad {
  readonly clients: number;
  readonly queues: readonly {
    readonly warehouse: string;
    readonly queue: string;
    readonly max_concurrency: number;
    readonly running: number;
    readonly waiting: number;
  }[];
  /** The oldest that are running or waiting. */
  readonly statements: readonly {
    readonly pid: number;
    readonly warehouse: string;
    readonly user: string;
    readonly queue: string | null;
    readonly stage: string;
    readonly duration_ms: number;
    readonly query: string;
  }[];
}

/** What one gateway can ask of the others. Questions and answers travel as JSON, and later releases only add to them. */
export interface Topics {
  /** Settles when the shared definitions are in force. */
  definitions(question: object): unknown;
  /** All of them if no pid is given. */
  clients(question: { readonly pid?: number | undefined }): ListedClient[];
  /** The asker has checked its client's right. */
  signal(question: { readonly pid: number; readonly action: SignalAction }): unknown;
  /** PostgreSQL's CancelRequest. */
  cancel(question: { readonly pid: number; readonly secret: number }): unknown;
  rows(question: { readonly table: string; readonly viewer: Viewer }): object[];
  load(question: object): GatewayLoad;
  clear(question: { readonly warehouse: string; readonly queue: string }): unknown;
  /** Both sides' primaries, and the tables that have got a replica `since` then. */
  servers(question: { readonly since?: number | undefined; readonly news: ServerNews }): ServerNews;
  /** Settles when it has looked again for the warehouse's primary. */
  check(question: { readonly warehouse: string }): unknown;
  /** The clients that still use the warehouse's server. */
  working(question: { readonly warehouse: string }): number;
  /** Leaves the warehouse's server alone, and gives the clients that are pinned to it. */
  rest(question: { readonly warehouse: string }): number;
}

export type Topic = keyof Topics;
export type Question<Name extends Topic> = Parameters<Topics[Name]>[0];
export type Answer<Name extends Topic> = ReturnType<Topics[Name]>;
export type Answerers = {
  readonly [Name in Topic]: (question: Question<Name>) => Answer<Name> | Promise<Answer<Name>>;
};
