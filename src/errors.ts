export interface ErrorNotes {
  readonly detail?: string | undefined;
  readonly hint?: string | undefined;
  /** One-based character offset into the statement. */
  readonly position?: number | undefined;
  /** The server function that raises this error. Drivers tell a stale statement by it. */
  readonly routine?: string | undefined;
}

/** An error that a client is meant to see. Any other exception is a fault of the gateway. */
export class SqlError extends Error {
  constructor(
    readonly sqlState: string,
    message: string,
    readonly notes: ErrorNotes = {},
  ) {
    super(message);
  }
}

const SQL_STATES = {
  'queue-full': '53000',
  'row-full': '53000',
  'rate-exceeded': '53000',
  'big-query': '57014',
  suspended: '55000',
  'queue-timeout': '57014',
  'queue-cleared': '57014',
  cancelled: '57014',
  'pool-timeout': '57014',
  'server-unreachable': '08001',
  'server-lost': '08006',
  'outcome-unknown': '08007',
  'not-admin': '42501',
  'no-such-object': '42704',
  'already-exists': '42710',
  'bad-value': '22023',
  'not-supported': '0A000',
  'limit-exceeded': '54000',
  'storage-failure': '58030',
  'too-many-clients': '53300',
  'shutting-down': '57P01',
  'protocol-violation': '08P01',
} as const;

export type Reason = keyof typeof SQL_STATES;

/** A refusal by the gateway itself. The reason is protocol-neutral, so that each protocol can pick its own code. */
export class GatewayError extends SqlError {
  constructor(
    readonly reason: Reason,
    message: string,
    notes?: ErrorNotes,
  ) {
    super(SQL_STATES[reason], message, notes);
  }
}

export function outcomeUnknownError(cause: string): GatewayError {
  return new GatewayError('outcome-unknown', `${cause}; the statement may or may not have taken effect`);
}

export function asSqlError(error: unknown): SqlError {
  if (error instanceof SqlError) return error;
  return new SqlError('XX000', `internal error in Sluice: ${error instanceof Error ? error.message : String(error)}`);
}
