import { GatewayError } from '../../errors.js';

export interface TypeSignature {
  readonly rawType: string;
  /** The `value` of a type is a signature, that of a row's field a `Field`, and that of a length a number. */
  readonly arguments: readonly { readonly value: unknown }[];
}

export interface Field {
  readonly fieldName?: { readonly name: string };
  readonly typeSignature: TypeSignature;
}

export interface TrinoColumn {
  readonly name: string;
  readonly type: string;
  readonly typeSignature: TypeSignature;
}

export interface Failure {
  readonly type: string;
  readonly message?: string;
  readonly stack?: readonly string[];
  readonly cause?: Failure;
}

export interface TrinoError {
  readonly message?: string;
  readonly errorName: string;
  readonly errorType: string;
  readonly errorLocation?: { readonly lineNumber: number; readonly columnNumber: number };
  readonly failureInfo?: Failure;
}

/** One reply of Trino's client protocol. */
export interface Page {
  readonly id: string;
  readonly nextUri?: string;
  readonly columns?: readonly TrinoColumn[];
  /** The rows, as JSON that nobody has read yet: `JSON.parse` would round every large integer. */
  readonly data?: Buffer;
  readonly stats: { readonly state: string; readonly progressPercentage?: number; readonly peakMemoryBytes?: number };
  readonly error?: TrinoError;
  readonly warnings?: readonly { readonly message: string }[];
  readonly updateType?: string;
  readonly updateCount?: number;
}

// Inside a string a quote is escaped, and only a map among the rows can have such keys. So the first of the one and
// the last of the other are the reply's own.
const BEFORE_ROWS = ',"data":[';
const AFTER_ROWS = '],"stats":{';

export function readPage(body: Buffer): Page {
  const start = body.indexOf(BEFORE_ROWS);
  const end = start < 0 ? -1 : body.lastIndexOf(AFTER_ROWS);
  const envelope = end < 0 ? body.toString() : body.toString('utf8', 0, start) + body.toString('utf8', end + 1);
  let page: Page | undefined;
  try {
    page = JSON.parse(envelope);
  } catch {}
  if (typeof page?.id !== 'string' || !page.stats || page.data) throw notTrino();
  return end < 0 ? page : { ...page, data: body.subarray(start + BEFORE_ROWS.length - 1, end + 1) };
}

export function notTrino(): GatewayError {
  return new GatewayError('protocol-violation', "the server's reply does not follow Trino's client protocol");
}
