import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { expect } from 'vitest';
import { Failure } from '../../src/http/api/contract/common.js';
import { type RequestOf, type ResponseOf, ROUTES, type RouteName } from '../../src/http/api/contract/index.js';
import type { Gateway } from '../support/gateway.js';

export interface Account {
  readonly user: string;
  readonly password: string;
}

export interface Answer {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly text: string;
}

export interface Way {
  readonly headers?: Record<string, string>;
  /** A loopback address to come from. */
  readonly from?: string;
  /** The certificate to trust. With one, requests use HTTPS. */
  readonly ca?: Buffer;
}

type Input<Name extends RouteName> = Partial<RequestOf<Name>>;

/** Talks to a gateway's HTTP port, and holds every answer of the API to its schema. */
export class Visitor {
  constructor(
    private readonly gateway: Gateway,
    readonly way: Way = {},
  ) {}

  with(way: Way): Visitor {
    return new Visitor(this.gateway, { ...this.way, ...way, headers: { ...this.way.headers, ...way.headers } });
  }

  basic({ user, password }: Account): Visitor {
    return this.with({ headers: { authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}` } });
  }

  async logIn({ user, password }: Account): Promise<Visitor> {
    const answer = await this.ask('POST /api/session', { body: { user, password } });
    expect(answer.status, answer.text).toBe(200);
    return this.with({ headers: { cookie: answer.headers['set-cookie']?.[0]?.split(';')[0] ?? '' } });
  }

  async send(method: string, path: string, body?: string): Promise<Answer> {
    const { from, ca } = this.way;
    const headers = { ...(body === undefined ? {} : { 'content-type': 'application/json' }), ...this.way.headers };
    const place = { host: this.gateway.host, port: this.gateway.httpPort, localAddress: from, agent: false };
    const request = (ca ? https : http).request({ ...place, method, path, headers, ca }).end(body);
    const [response] = (await once(request, 'response')) as [http.IncomingMessage];
    request.on('error', () => {});
    return { status: response.statusCode ?? 0, headers: response.headers, text: (await buffer(response)).toString() };
  }

  ask<Name extends RouteName>(name: Name, input: Input<Name> = {}): Promise<Answer> {
    const { params = {}, query = {}, body } = input as Record<string, Record<string, string> | undefined>;
    const [method = '', pattern = ''] = name.split(' ');
    const path = pattern.replace(/:(\w+)/g, (_, key) => encodeURIComponent(params[key] ?? ''));
    return this.send(method, `${path}?${new URLSearchParams(query)}`, body && JSON.stringify(body));
  }

  async ok<Name extends RouteName>(name: Name, input?: Input<Name>): Promise<ResponseOf<Name>> {
    const { status, text, headers } = await this.ask(name, input);
    expect(status, text).toBe(200);
    const value = headers['content-type']?.startsWith('text/csv') ? text : JSON.parse(text);
    expect(ROUTES[name].response.parse(value)).toEqual(value);
    return value;
  }

  async status<Name extends RouteName>(name: Name, input?: Input<Name>): Promise<number> {
    return (await this.ask(name, input)).status;
  }

  async refusal<Name extends RouteName>(name: Name, input?: Input<Name>) {
    const { status, text } = await this.ask(name, input);
    return { status, ...Failure.parse(JSON.parse(text)).error };
  }

  /** Runs SQL in the editor to its end. */
  async run(sql: string) {
    const statement = await this.ok('POST /api/statements', { body: { sql, wait_ms: 15_000 } });
    const { rows } = await this.ok('GET /api/statements/:id/rows', { params: { id: statement.id } });
    return { ...statement, rows };
  }
}
