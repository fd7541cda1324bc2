export interface ApiErrorNotes {
  /** The part of the request that is wrong. */
  readonly field?: string | undefined;
  readonly sqlState?: string | undefined;
  readonly hint?: string | undefined;
  readonly retryAfterSec?: number | undefined;
}

/** A refusal that an HTTP client is meant to see. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly notes: ApiErrorNotes = {},
  ) {
    super(message);
  }
}
