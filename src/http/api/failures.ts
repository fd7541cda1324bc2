import type { z } from 'zod';
import { truncate } from '../../catalog/text.js';
import { GatewayError, type Reason, SqlError } from '../../errors.js';
import { ApiError } from './api-error.js';
import type { Failure } from './contract/index.js';

const STATUSES: Partial<Record<Reason, number>> = {
  'not-admin': 403,
  'no-such-object': 404,
  'already-exists': 409,
  'limit-exceeded': 409,
  'storage-failure': 503,
  'shutting-down': 503,
};
/** Connection failures, exhausted resources and cancellations. */
const UNAVAILABLE = /^(08|53|57)/;

/** Undefined for a fault of the gateway. */
export function asApiError(error: unknown, field?: string): ApiError | undefined {
  if (error instanceof ApiError) return error;
  if (error instanceof SqlError) {
    const { sqlState, message, notes } = error;
    const known = error instanceof GatewayError ? STATUSES[error.reason] : undefined;
    const status = known ?? (UNAVAILABLE.test(sqlState) ? 503 : 400);
    return new ApiError(status, message, { sqlState, hint: notes.hint, field: status < 500 ? field : undefined });
  }
  // The framework's own refusals are all about the body: its type, its size or its JSON.
  const { statusCode = 500, message } = error as Error & { statusCode?: number };
  return statusCode < 500 ? new ApiError(statusCode, `body: ${message}`, { field: 'body' }) : undefined;
}

/** Lays what goes wrong in `work` at this field of the request. */
export async function blaming<T>(field: string | ((error: Error) => string), work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw asApiError(error, typeof field === 'string' ? field : field(error as Error)) ?? error;
  }
}

export function validated(schema: z.ZodType, value: unknown, part: string): unknown {
  const { data, error } = schema.safeParse(value);
  const issue = error?.issues[0];
  if (!issue) return data;
  const unknown = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
  const field = truncate([...issue.path, ...unknown].join('.'), 200) || part;
  throw new ApiError(400, `${field}: ${unknown.length > 0 ? 'there is no such field' : issue.message}`, { field });
}

export function failureOf({ message, notes }: ApiError, stack: string | undefined): Failure {
  return { error: { message, field: notes.field, sql_state: notes.sqlState, hint: notes.hint, stack } };
}
