import type { StatementRun } from '../../catalog/activity.js';
import { MOST_REQUEST_BYTES, type SharedJob, type Variance } from '../../reuse/job.js';
import type { Route } from '../../routing/router.js';
import type { Plan } from '../../statement/plan.js';
import { hasRelativeTime } from '../dialect/texts.js';
import type { Description } from '../server/description.js';
import type { Client } from '../session/client.js';
import type { ClientStatement } from '../session/client-names.js';
import { Skipped } from '../session/endings.js';
import { makeShared } from '../session/statement-keys.js';
import { endsBatch, Reach, type Request, type Step } from '../session/step.js';

const ANSWERED: Error = new Skipped();

/** What became of the step's Parse. */
interface Parsed {
  readonly succeeded: boolean;
  readonly description: Description | undefined;
}

/** A step that may share its reply: a Query, or the messages that run one statement to its end. */
export class SharedStep implements SharedJob<Parsed> {
  /** The statement that it begins by parsing. */
  private readonly parsed: ClientStatement | undefined;

  constructor(
    private readonly client: Client,
    private readonly step: Step,
    readonly run: StatementRun,
    readonly route: Route,
  ) {
    const [first] = step.requests;
    this.parsed = first?.kind === 'parse' ? first.statement : undefined;
  }

  identity(): (string | Buffer)[] | undefined {
    const { client, step, parsed } = this;
    const { tenancy, transaction, facts } = client;
    const { stateKey, lease } = tenancy;
    const { bytes } = this.run.text;
    const isAlone = step.reach === Reach.Execute && endsBatch(step) && !step.fromQuery && transaction.isIdle;
    if (!isAlone || stateKey === undefined || bytes.length > MOST_REQUEST_BYTES) return undefined;
    if (lease && (!tenancy.keepsNames || lease.unsynced)) return undefined;
    const common = [facts.user, facts.database, stateKey, bytes];
    if (step.ending === 'query') return common;
    const [bind, second] = step.requests.filter((request) => request.kind === 'bind');
    const statement = bind?.statement;
    if (!statement || second || (parsed && parsed !== statement)) return undefined;
    const parts = step.requests.map((request, index) => formOf(request, index, statement));
    const meaning = parsed || statement.name === '' ? `${statement.parameterTypes}` : promiseOf(statement);
    if (meaning === undefined || parts.includes(undefined)) return undefined;
    return [...common, meaning, ...(parts as (string | Buffer)[])];
  }

  variance(): Variance | Promise<Variance> {
    return this.client.tenancy.varianceOf(this.run.statement, this.route.plans[0] as Plan);
  }

  memo(): Parsed {
    return { succeeded: this.client.names.areConfirmed, description: this.parsed?.description };
  }

  adopt({ succeeded, description }: Parsed): Error {
    const { names, tenancy } = this.client;
    const { parsed } = this;
    if (!parsed) return ANSWERED;
    if (succeeded) names.confirm();
    else names.onParseFailed();
    parsed.description = description;
    parsed.parsedUnder = tenancy.stateKey;
    const { settingsKey } = tenancy;
    if (description && settingsKey !== undefined && !hasRelativeTime(parsed.text)) {
      makeShared(parsed, description, settingsKey);
    }
    return ANSWERED;
  }
}

/** What a message's reply depends on. Names are left out, since no reply to these holds one. */
function formOf(request: Request, index: number, statement: ClientStatement): string | Buffer | undefined {
  switch (request.kind) {
    case 'parse':
      return index === 0 ? `parse ${statement.name === '' ? 'unnamed' : 'named'}` : undefined;
    case 'describe-statement':
      return request.statement === statement ? request.kind : undefined;
    case 'bind': {
      const { message, head } = request;
      return head.portal === '' && message.length <= MOST_REQUEST_BYTES ? message.subarray(head.tailAt) : undefined;
    }
    case 'describe-portal':
      return request.portal === '' && index > 0 ? request.kind : undefined;
    case 'execute':
      return request.portal === '' ? `execute ${request.maxRows}` : undefined;
    default:
      return undefined;
  }
}

/** What a named statement was found to mean when it was parsed. A time such as 'now' was fixed then, for it alone. */
function promiseOf({ description, parsedUnder, text }: ClientStatement): string | undefined {
  if (!description || parsedUnder === undefined || hasRelativeTime(text)) return undefined;
  return JSON.stringify([description.parameterTypes, description.columns, parsedUnder]);
}
