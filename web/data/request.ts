import type { Failure, RequestOf, ResponseOf, RouteName } from './contract';

const TIMEOUT_MS = 45_000;

export class ApiError extends Error {
  constructor(
    /** 0 when the gateway did not answer. */
    readonly status: number,
    readonly detail: Failure['error'],
  ) {
    super(detail.message);
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

interface Parts {
  readonly params?: Readonly<Record<string, unknown>>;
  readonly query?: Readonly<Record<string, unknown>>;
  readonly body?: unknown;
}

/** Relative to the page, so that the console also works under a proxy's path. */
export function addressOf<Name extends RouteName>(route: Name, parts: RequestOf<Name>): string {
  const { params = {}, query = {} } = parts as Parts;
  const path = route.replace(/^\w+ \//, '').replace(/:(\w+)/g, (_, name) => encodeURIComponent(String(params[name])));
  const set = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return set.length > 0 ? `${path}?${new URLSearchParams(set)}` : path;
}

export async function request<Name extends RouteName>(route: Name, parts: RequestOf<Name>): Promise<ResponseOf<Name>> {
  const { body } = parts as Parts;
  const response = await fetch(addressOf(route, parts), {
    method: route.slice(0, route.indexOf(' ')),
    // The first header keeps the browser's own password prompt away.
    headers: { 'x-requested-with': 'sluice', ...(body !== undefined && { 'content-type': 'application/json' }) },
    body: body === undefined ? undefined : JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError(0, { message: 'The gateway does not answer.' });
  });
  // A proxy in front of the gateway may answer with a page of its own.
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer !== undefined) return answer;
  throw new ApiError(response.status, answer?.error ?? { message: `Unexpected answer: HTTP ${response.status}.` });
}
