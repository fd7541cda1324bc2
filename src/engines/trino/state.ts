import type { IncomingHttpHeaders } from 'node:http';
import type { EngineValues } from '../../config/engine-values.js';
import { GatewayError, SqlError } from '../../errors.js';
import { isName, type Token } from '../duckdb/lexer.js';
import { escapedLimit, raisedLimit } from './memory-limits.js';
import { trinoSessionValues } from './session-values.js';
import type { Effect } from './statement-text.js';

/** Trino reads a header as Latin-1, and trims it. */
const FITS_HEADER = /^(?! )[ -~\u00a1-\u00ff]*(?<! )$/;

export interface Place {
  readonly catalog: string;
  readonly schema: string;
}

/** A statement of PREPARE, in the form that Trino gave it back in. */
export interface Kept {
  readonly header: string;
  readonly effect: Effect;
}

/** What Trino leaves to its client to remember, and to send with each statement. */
export class TrinoState {
  place: Place;
  /** By the name as PostgreSQL folds it, so that EXECUTE runs what the queues took it for. */
  readonly prepared = new Map<string, Kept>();
  private path = '';
  private properties: Map<string, string>;
  private readonly roles = new Map<string, string>();

  constructor(
    private readonly user: string,
    readonly atLogin: Place,
    private readonly loginProperties: ReadonlyMap<string, string> = new Map(),
  ) {
    for (const [what, name] of Object.entries({ user, ...atLogin })) checkHeader(what, name);
    const odd = [...loginProperties.keys()].find((name) => !/^[\w.-]+$/.test(name));
    if (odd !== undefined) throw new SqlError('42704', `unrecognized configuration parameter "${odd}"`);
    this.place = atLogin;
    this.properties = new Map(loginProperties);
  }

  /** Equal for sessions in which a statement without EXECUTE means the same. */
  get key(): string {
    return JSON.stringify([this.user, this.place, this.path, [...this.properties], [...this.roles]]);
  }

  /** `tokens`: only the prepared statements that they name are sent, since headers have little room. */
  headers(values: EngineValues, tokens: readonly Token[] = [], text = ''): Record<string, string> {
    const forwarded = trinoSessionValues(values);
    const own = [...this.properties].filter(([name, value]) => !escapedLimit(name, value, forwarded));
    const named = (this.prepared.size > 0 ? tokens.filter(isName) : []).flatMap(({ kind, value, start, end }) => {
      const kept = this.prepared.get(value);
      return kept ? [`${encodeURIComponent(kind === 'word' ? text.slice(start, end) : value)}=${kept.header}`] : [];
    });
    const headers = {
      'x-trino-user': this.user,
      'x-trino-catalog': this.place.catalog,
      'x-trino-schema': this.place.catalog && this.place.schema,
      'x-trino-path': this.path,
      'x-trino-session': listOf(new Map([...forwarded, ...own])),
      'x-trino-role': listOf(this.roles),
      'x-trino-prepared-statement': [...new Set(named)].join(),
      // Without SESSION_AUTHORIZATION, Trino refuses to let a client become another user.
      'x-trino-client-capabilities': 'PARAMETRIC_DATETIME,PATH',
    };
    return Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== ''));
  }

  /** Takes on what a statement's reply has changed. */
  apply(reply: IncomingHttpHeaders, values: EngineValues): void {
    const header = (name: string): string | undefined => reply[`x-trino-${name}`] as string | undefined;
    for (const [name, value] of pairsOf(header('set-session'))) {
      const property = escapedLimit(name, value, trinoSessionValues(values));
      if (property) throw raisedLimit(name, property);
      this.properties.set(name, value);
    }
    for (const name of header('clear-session')?.split(/, */) ?? []) this.properties.delete(name);
    for (const [catalog, role] of pairsOf(header('set-role'))) this.roles.set(catalog, role);
    this.path = header('set-path') ?? this.path;
    const [catalog = this.place.catalog, schema] = [header('set-catalog'), header('set-schema')];
    if (schema !== undefined) this.place = { catalog, schema };
  }

  useSchema(schema: string): void {
    checkHeader('schema', schema);
    this.place = { catalog: this.place.catalog, schema };
  }

  reset(): void {
    this.place = this.atLogin;
    this.path = '';
    this.properties = new Map(this.loginProperties);
    this.roles.clear();
  }
}

function checkHeader(what: string, name: string): void {
  if (FITS_HEADER.test(name)) return;
  throw new GatewayError('bad-value', `Trino takes a ${what} name only in Latin-1, with no space at its ends`);
}

function listOf(pairs: ReadonlyMap<string, string>): string {
  return [...pairs].map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join();
}

function pairsOf(header: string | undefined): Iterable<[string, string]> {
  return new URLSearchParams(header?.replace(/, */g, '&'));
}
