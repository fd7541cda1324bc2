import type { SqlError } from '../../errors.js';
import type { SqlText } from '../../statement/shape.js';
import type { BindHead } from '../protocol/frontend.js';
import type { ClientStatement } from './client-names.js';

/** One client message, with its names resolved. An unknown name has no statement, and is left to the server. */
export type Request =
  | { readonly kind: 'parse'; readonly statement: ClientStatement }
  | {
      readonly kind: 'bind';
      readonly message: Buffer;
      readonly head: BindHead;
      readonly statement: ClientStatement | undefined;
    }
  | {
      readonly kind: 'describe-statement' | 'close-statement';
      readonly message: Buffer;
      readonly statement: ClientStatement | undefined;
    }
  | { readonly kind: 'describe-portal' | 'close-portal'; readonly message: Buffer; readonly portal: string }
  | {
      readonly kind: 'execute';
      readonly message: Buffer;
      readonly portal: string;
      readonly maxRows: number;
      readonly statement: ClientStatement | undefined;
    }
  /** A Parse under a name in use. It fails, but only a server can say whether for that reason or an earlier one. */
  | { readonly kind: 'clash'; readonly message: Buffer; readonly holder: ClientStatement }
  | { readonly kind: 'query'; readonly message: Buffer; readonly text: SqlText }
  | { readonly kind: 'function-call'; readonly message: Buffer }
  /** A message that the server would refuse if it knew what the gateway knows. */
  | { readonly kind: 'refused'; readonly error: SqlError };

/** The messages up to one execution. They are routed, admitted and sent as one. */
export interface Step {
  readonly requests: Request[];
  /** What follows: a Sync, a Flush, nothing yet, or, after a Query or FunctionCall, a ReadyForQuery of its own. */
  ending: 'sync' | 'flush' | 'open' | 'query';
  /** The gateway answers it itself. */
  onGateway: boolean;
  /** The text that it executes, or else binds, or else parses. */
  text: SqlText | undefined;
  parameterTypes: readonly number[];
  /** How far it goes with that text. */
  reach: Reach;
  /** It stands for one statement of a simple Query, whose client expects no acknowledgements. */
  readonly fromQuery: boolean;
}

export enum Reach {
  Prepare,
  Bind,
  Execute,
}

const NO_TYPES: readonly number[] = [];

export function emptyStep(fromQuery = false): Step {
  return {
    requests: [],
    ending: 'open',
    onGateway: false,
    text: undefined,
    parameterTypes: NO_TYPES,
    reach: Reach.Prepare,
    fromQuery,
  };
}

export function newStatement(name: string, text: SqlText, parameterTypes: readonly number[]): ClientStatement {
  return {
    name,
    text,
    parameterTypes,
    hasOwnName: false,
    description: undefined,
    key: undefined,
    sharedUnder: undefined,
    parsedUnder: undefined,
  };
}

export function endsBatch({ ending }: Step): boolean {
  return ending === 'sync' || ending === 'query';
}
