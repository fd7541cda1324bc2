import type { LiveConfig } from '../../config/config.js';
import type { EngineValues } from '../../config/engine-values.js';
import { GatewayError, SqlError } from '../../errors.js';
import { lastingCopy } from '../../statement/lasting-copy.js';
import type { LexRules, SqlText } from '../../statement/shape.js';
import { HangUp } from '../../wire/hang-up.js';
import { detailsOf } from '../dialect/statement.js';
import type { TextReader } from '../dialect/text-reader.js';
import { Frontend, Target } from '../protocol/codes.js';
import {
  DESCRIBE_PORTAL,
  decodeBindHead,
  decodeExecute,
  decodeParse,
  decodeQuery,
  decodeReference,
  EXECUTE,
  type Execute,
  type Reference,
} from '../protocol/frontend.js';
import type { ClientInput } from './client-input.js';
import type { ClientNames, ClientStatement } from './client-names.js';
import { isForGateway } from './gateway-pids.js';
import { emptyStep, newStatement, Reach, type Request, type Step } from './step.js';

const MOST_REQUESTS = 64;
const MOST_BYTES = 1024 * 1024;
const WHOLE_UNNAMED: Execute = decodeExecute(EXECUTE);
const UNNAMED_PORTAL: Reference = decodeReference(DESCRIBE_PORTAL);

export interface ReadingClient {
  readonly input: ClientInput;
  readonly names: ClientNames;
  readonly rules: LexRules;
  /** Its statements may be timed, estimated or run elsewhere. */
  readonly isGoverned: boolean;
  engineValues(): EngineValues;
  readonly transaction: { readonly batchFailed: boolean };
  wake(): void;
}

/** Groups a client's messages into steps. A server owes no reply before a Flush or Sync, so holding them is unseen. */
export class StepReader {
  private step: Step | undefined;
  private bytes = 0;
  /** A request that belongs to the next step. */
  private carried: { readonly request: Request; readonly onGateway: boolean } | undefined;
  /** A long text is lexed in another thread. */
  private longText: SqlText | 'pending' | undefined;

  constructor(
    private readonly client: ReadingClient,
    private readonly texts: TextReader,
    private readonly config: LiveConfig,
  ) {}

  /** Undefined until a whole step is here. */
  next(): Step | undefined {
    const { input } = this.client;
    if (this.carried) {
      const { request, onGateway } = this.carried;
      this.carried = undefined;
      this.add(request, onGateway);
    }
    for (;;) {
      const step = this.step;
      if (step?.ending === 'query' || this.carried) return this.finish();
      const message = input.peek();
      const type = message?.[0];
      if (type === Frontend.Sync || type === Frontend.Flush) {
        input.advance();
        const ended = this.finish();
        const syncs = type === Frontend.Sync || input.skip(Frontend.Sync);
        ended.ending = syncs ? 'sync' : 'flush';
        return ended;
      }
      if (step && this.isFull(step, type)) return this.finish();
      if (!message || !this.read(message)) return undefined;
      this.bytes += message.length;
      input.advance();
    }
  }

  private isFull(step: Step, nextType: number | undefined): boolean {
    // A statement can be a fixed plan, or be rerun, only if a Sync follows, so it waits to see.
    if (step.reach === Reach.Execute) return nextType !== undefined || !(this.mayStartOver || mayBeFixed(step.text));
    if (step.requests.length >= MOST_REQUESTS) return true;
    if (nextType === Frontend.Query || nextType === Frontend.FunctionCall) return true;
    return step.requests.at(-1)?.kind === 'refused' || (this.bytes > MOST_BYTES && nextType === Frontend.Parse);
  }

  private get mayStartOver(): boolean {
    return this.client.isGoverned || this.client.engineValues().snapshot_enabled === true;
  }

  private finish(): Step {
    const step = this.step ?? emptyStep();
    this.step = undefined;
    this.bytes = 0;
    return step;
  }

  /** False if the message must be offered again later. */
  private read(message: Buffer): boolean {
    if (this.client.transaction.batchFailed && this.longText === undefined && message[0] !== Frontend.Terminate)
      return true;
    switch (message[0]) {
      case Frontend.Query:
        return this.readQuery(message);
      case Frontend.Parse:
        return this.readParse(message);
      case Frontend.Bind:
        this.readBind(message);
        return true;
      case Frontend.Describe:
      case Frontend.Close:
        this.readReference(message);
        return true;
      case Frontend.Execute: {
        const { portal, maxRows } = message === EXECUTE ? WHOLE_UNNAMED : decodeExecute(message);
        const open = this.client.names.portal(portal);
        this.add({ kind: 'execute', message, portal, maxRows, statement: open?.statement }, open?.onGateway ?? false);
        return true;
      }
      case Frontend.FunctionCall:
        this.add({ kind: 'function-call', message }, false);
        return true;
      case Frontend.Terminate:
        throw new HangUp();
      default:
        // The rest of a COPY that has failed. The server drops it too.
        return true;
    }
  }

  private readQuery(message: Buffer): boolean {
    const text = this.lex(decodeQuery(message));
    if (text) this.add({ kind: 'query', message, text }, false);
    return text !== undefined;
  }

  private readParse(message: Buffer): boolean {
    const { names } = this.client;
    const { name, sql, parameterTypes } = decodeParse(message);
    const limit = this.config().maxPreparedStatements;
    const holder = name === '' ? undefined : names.statement(name);
    if (holder) {
      this.add({ kind: 'clash', message, holder }, false);
    } else if (name !== '' && names.statementCount >= limit) {
      this.refuse(new GatewayError('limit-exceeded', `this client holds max-prepared-statements (${limit}) already`));
    } else {
      const text = this.lex(name === '' ? sql : lastingCopy(sql));
      if (!text) return false;
      const statement = newStatement(name, text, parameterTypes);
      names.propose(name, statement);
      this.add({ kind: 'parse', statement }, isForGateway(text));
    }
    return true;
  }

  private readBind(message: Buffer): void {
    const head = decodeBindHead(message);
    const statement = this.client.names.statement(head.statement);
    if (!statement && head.statement === '') {
      this.refuse(noUnnamedStatement());
      return;
    }
    const onGateway = statement !== undefined && isForGateway(statement.text, message);
    this.client.names.setPortal(head.portal, statement && { statement, onGateway });
    this.add({ kind: 'bind', message, head, statement }, onGateway);
  }

  private readReference(message: Buffer): void {
    const { names } = this.client;
    const { target, name } = message === DESCRIBE_PORTAL ? UNNAMED_PORTAL : decodeReference(message);
    const closes = message[0] === Frontend.Close;
    if (target === Target.Portal) {
      const onGateway = names.portal(name)?.onGateway ?? false;
      if (closes) names.setPortal(name, undefined);
      this.add({ kind: closes ? 'close-portal' : 'describe-portal', message, portal: name }, onGateway);
      return;
    }
    const statement = names.statement(name);
    if (closes) {
      names.propose(name, undefined);
      this.add({ kind: 'close-statement', message, statement }, false);
    } else if (!statement && name === '') {
      this.refuse(noUnnamedStatement());
    } else {
      this.add(
        { kind: 'describe-statement', message, statement },
        statement !== undefined && isForGateway(statement.text),
      );
    }
  }

  /** A step of its own, so that what came before it still runs. */
  private refuse(error: SqlError): void {
    const request: Request = { kind: 'refused', error };
    if (this.step) this.carried = { request, onGateway: false };
    else this.add(request, false);
  }

  private add(request: Request, onGateway: boolean): void {
    if (this.step && this.step.onGateway !== onGateway) {
      this.carried = { request, onGateway };
      return;
    }
    this.step ??= emptyStep();
    const step = this.step;
    step.requests.push(request);
    step.onGateway = onGateway;
    if (request.kind === 'query' || request.kind === 'function-call') {
      step.ending = 'query';
      step.reach = Reach.Execute;
      step.text = request.kind === 'query' ? request.text : undefined;
    } else if (request.kind === 'execute') {
      reach(step, Reach.Execute, request.statement);
    } else if (request.kind === 'bind') {
      reach(step, Reach.Bind, request.statement);
    } else if (request.kind === 'parse' && step.reach === Reach.Prepare) {
      reach(step, Reach.Prepare, request.statement);
    }
  }

  private lex(sql: Buffer): SqlText | undefined {
    if (this.longText === 'pending') return undefined;
    const text = this.longText ?? this.texts.read(sql, this.client.rules);
    this.longText = undefined;
    if (!(text instanceof Promise)) return text;
    this.longText = 'pending';
    void text.then((read) => {
      this.longText = read;
      this.client.wake();
    });
    return undefined;
  }
}

function mayBeFixed(text: SqlText | undefined): boolean {
  const statement = text?.shape.statements[0];
  return statement !== undefined && detailsOf(statement).point !== undefined;
}

function reach(step: Step, how: Reach, statement: ClientStatement | undefined): void {
  step.reach = how;
  step.text = statement?.text;
  if (statement) step.parameterTypes = statement.parameterTypes;
}

/** The server must not be asked: its unnamed statement may be another client's. */
function noUnnamedStatement(): SqlError {
  return new SqlError('26000', 'unnamed prepared statement does not exist');
}
