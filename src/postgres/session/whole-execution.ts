import type { ClientStatement } from './client-names.js';
import type { Step } from './step.js';

/** A step that only runs one statement in the unnamed portal, as drivers send it. */
export interface WholeExecution {
  readonly statement: ClientStatement;
  /** It begins by parsing the unnamed statement. */
  readonly parses: boolean;
  readonly describes: boolean;
  readonly bind: Buffer;
  /** The formats and values of its Bind. */
  readonly bindTail: Buffer;
  readonly maxRows: number;
}

export function wholeExecution({ requests }: Step): WholeExecution | undefined {
  const first = requests[0];
  const parses = first?.kind === 'parse';
  let at = parses ? 1 : 0;
  const bind = requests[at++];
  if (bind?.kind !== 'bind' || bind.head.portal !== '' || !bind.statement) return undefined;
  if (parses && (first.statement !== bind.statement || bind.statement.name !== '')) return undefined;
  const describe = requests[at];
  const describes = describe?.kind === 'describe-portal' && describe.portal === '';
  const execute = requests[describes ? at + 1 : at];
  if (execute?.kind !== 'execute' || execute.portal !== '') return undefined;
  const bindTail = bind.message.subarray(bind.head.tailAt);
  return { statement: bind.statement, parses, describes, bind: bind.message, bindTail, maxRows: execute.maxRows };
}

/** The result formats of a Bind that has no values, with their count. Otherwise undefined. */
export function resultFormatsAlone({ statement, bindTail }: WholeExecution): Buffer | undefined {
  if (statement.parameterTypes.length > 0 || bindTail.length < 6) return undefined;
  const valuesAt = 2 + 2 * bindTail.readUInt16BE(0);
  if (valuesAt > 4 || bindTail.length < valuesAt + 4 || bindTail.readUInt16BE(valuesAt) !== 0) return undefined;
  const formats = bindTail.subarray(valuesAt + 2);
  return formats.length === 2 + 2 * formats.readUInt16BE(0) ? formats : undefined;
}
