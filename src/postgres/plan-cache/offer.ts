import { isAscii, isUtf8 } from 'node:buffer';
import type { Plan } from '../../statement/plan.js';
import type { SqlText, StatementShape } from '../../statement/shape.js';
import { ReadText } from '../dialect/sql-text.js';
import { detailsOf } from '../dialect/statement.js';
import { type Bind, decodeBind } from '../protocol/frontend.js';
import { endsBatch, type Step } from '../session/step.js';
import { wholeExecution } from '../session/whole-execution.js';

const MAX_TEXT_BYTES = 16 * 1024;
const NO_BIND: Offer['bind'] = { parameterFormats: [], values: [], resultFormats: [] };

/** A step that the plan cache could answer: one statement, as a Query or as the unnamed statement up to its Sync. */
export interface Offer {
  readonly text: SqlText;
  readonly statement: StatementShape;
  readonly literals: readonly number[];
  readonly isQuery: boolean;
  readonly describes: boolean;
  /** It writes nothing and draws from no sequence. */
  readonly onlyReads: boolean;
  readonly bind: Pick<Bind, 'parameterFormats' | 'values' | 'resultFormats'>;
}

export function offerOf(step: Step, plan: Plan): Offer | undefined {
  const { text } = step;
  if (!(text instanceof ReadText) || !endsBatch(step) || step.fromQuery || !isPlainText(text)) return undefined;
  const { literals } = text;
  const [statement, second] = text.shape.statements;
  if (!literals || !statement || second || !isWorthPreparing(statement, plan)) return undefined;
  const onlyReads = plan.fitsReplica;
  if (step.ending === 'query')
    return { text, statement, literals, onlyReads, isQuery: true, describes: true, bind: NO_BIND };
  const execution = wholeExecution(step);
  const bind = execution?.parses && execution.maxRows === 0 ? soundBind(execution.bind) : undefined;
  return (
    execution && bind && { text, statement, literals, onlyReads, isQuery: false, describes: execution.describes, bind }
  );
}

/** Comments are left out of what is prepared, so the server would not see a bad byte in one. Nor would it see a revision. */
function isPlainText({ bytes, rules, revision }: SqlText): boolean {
  if (revision || bytes.length > MAX_TEXT_BYTES || !rules.standardStrings) return false;
  return rules.encoding === 'UTF8' ? isUtf8(bytes) : isAscii(bytes);
}

/** With a lasting effect it calls code or names tables that the gateway cannot see through. */
function isWorthPreparing(statement: StatementShape, { fixed, row, lastingEffect, facts }: Plan): boolean {
  const { action, governedAs, usage } = detailsOf(statement);
  if (action.kind !== 'plain' || !governedAs || fixed || row?.increment || lastingEffect !== undefined) return false;
  if (usage.reads.length === 0 && !usage.changesRows) return false;
  // These would show the prepared text.
  return (
    !usage.functions.some(({ name }) => name === 'current_query') &&
    !facts.readTables.some(({ schema }) => schema === 'pg_catalog')
  );
}

function soundBind(message: Buffer): Bind | undefined {
  try {
    const bind = decodeBind(message);
    return bind.parameterFormats.length <= 1 || bind.parameterFormats.length === bind.values.length ? bind : undefined;
  } catch {
    return undefined;
  }
}
