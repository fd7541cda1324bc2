import type { Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import type { Logger } from 'pino';
import type { ClientActivity } from '../catalog/activity.js';
import type { LiveConfig } from '../config/config.js';
import { asSqlError, SqlError } from '../errors.js';
import { flushAtEndOfTurn } from '../routing/end-of-turn.js';
import type { Task } from '../routing/task.js';
import type { ClientOutput } from './client-output.js';
import { deadline } from './deadline.js';
import { HangUp } from './hang-up.js';
import type { IdleWatch } from './idle-watch.js';
import { OutputOwner, type SpoolingClient } from './output-owner.js';
import { receive } from './socket-io.js';

/** A client that neither reads its last answer nor closes is cut off after this long a silence. */
const CLOSE_TIMEOUT_MS = 5000;

/** A connection that a session reads its replies from. */
export interface Upstream {
  readonly isCongested: boolean;
  readonly cancelsInFlight: number;
  flush(): void;
  setPaused(paused: boolean): void;
}

/** Drives the one task that serves a client. Every event wakes it, and what it writes leaves at the end of the turn. */
export abstract class SessionLoop {
  abstract readonly pid: number;
  abstract readonly client: SpoolingClient;
  abstract readonly state: ClientActivity['state'];
  flushIsDue = false;
  protected abstract readonly input: { readonly isFull: boolean; push(chunk: Buffer): void };
  protected abstract readonly output: ClientOutput;
  protected abstract readonly idleWatch: IdleWatch;
  protected abstract task: Task;
  private awake = false;
  private wokenAgain = false;
  private ending: HangUp | undefined;
  private ended = false;
  /** What the client will be told in place of the rest of its result. */
  private cutBy: SqlError | undefined = undefined;

  constructor(
    private readonly socket: Socket,
    private readonly log: Logger,
    private readonly liveConfig: LiveConfig,
  ) {}

  abstract cancel(): Promise<void>;

  /** What the client has sent ends with its protocol's goodbye. */
  protected abstract get saidGoodbye(): boolean;

  protected abstract sendAndThrottle(): void;

  /** Tells the client the reason if it can, and calls `hangUp`. The task has ended. */
  protected abstract close(reason: SqlError | undefined): void;

  /** All that follows the last row of a result that was cut short. */
  protected abstract endOfCutResult(error: SqlError, sequence: number): Buffer;

  start(): void {
    const { socket } = this;
    this.output.owner = new OutputOwner(this, this.liveConfig, this.wake);
    receive(socket, (chunk: Buffer) => {
      if (this.ended) return;
      this.input.push(chunk);
      this.idleWatch.stop();
      this.wake();
    });
    socket.on('drain', this.wake);
    // A server runs what came before a goodbye. A client that merely vanishes has its statement cancelled.
    const onGone = (): void => (this.saidGoodbye ? this.wake() : this.end(undefined));
    socket.on('end', onGone).on('close', onGone);
    if (socket.destroyed || socket.readableEnded) onGone();
    this.wake();
  }

  flush(): void {
    try {
      if (!this.ended) this.sendAndThrottle();
    } catch (error) {
      this.log.error({ err: error }, 'fault in a session');
      this.end(asSqlError(error));
    }
  }

  protected end(reason: SqlError | undefined): void {
    this.ending ??= new HangUp(reason);
    this.wake();
  }

  /** Gives up the rows of a plain read that wait in the gateway. The caller stops the statement, if it still runs. */
  protected cutResult(error: SqlError): boolean {
    if (this.ended || !this.output.cut()) return false;
    this.cutBy = error;
    return true;
  }

  protected readonly wake = (): void => {
    this.wokenAgain = true;
    if (this.awake || this.ended) return;
    this.awake = true;
    try {
      while (this.wokenAgain) {
        this.wokenAgain = false;
        if (this.ending) throw this.ending;
        this.task.next();
        if (this.output.isCongested) this.flush();
        else flushAtEndOfTurn(this);
      }
    } catch (error) {
      this.finish(error);
    }
    this.awake = false;
  };

  /** Sends what the turn has gathered, and stops reading from whichever side is ahead of the other. */
  protected pump(server: Upstream | undefined, own: Upstream | undefined): void {
    const { input, output, socket } = this;
    const wasCongested = output.isCongested || server?.isCongested;
    const wasBehind = output.isBehind;
    server?.flush();
    own?.flush();
    output.flush();
    if (this.cutBy || output.spillFailure) this.seeToCut(server);
    if (output.isUnheard) this.end(undefined);
    const { isCongested } = output;
    // A write that the kernel takes whole is followed by no 'drain'.
    if ((wasCongested && !isCongested && !server?.isCongested) || (wasBehind && !output.isBehind)) this.wake();
    server?.setPaused(isCongested);
    own?.setPaused(isCongested);
    if (input.isFull !== socket.isPaused()) input.isFull ? socket.pause() : socket.resume();
  }

  /** Settles when `stopped` has, and the last answer has been sent. */
  protected hangUp(stopped: Promise<unknown>): Promise<unknown> {
    const { socket } = this;
    // Closing with unread input would reset the connection, and the error could be lost.
    socket.resume();
    // A session that is ended from outside must not live on for as long as its client takes to read a backlog.
    if (this.output.end() && this.ending) deadline(CLOSE_TIMEOUT_MS, () => socket.destroy());
    socket.setTimeout(CLOSE_TIMEOUT_MS, () => socket.destroy());
    return Promise.allSettled([stopped, finished(socket, { readable: false })]);
  }

  /** A result that can neither spill nor be cut short waits for its client, as it would without spill. */
  private seeToCut(server: Upstream | undefined): void {
    const { cutBy, output } = this;
    const failure = output.spillFailure;
    if (this.state === 'active') {
      if (!failure || !this.cutResult(failure)) return;
      this.client.runs.fail(failure);
      void this.cancel();
    } else if (cutBy && !server?.cancelsInFlight) {
      // Only now can the cancel no longer hit the client's next statement.
      this.cutBy = undefined;
      output.resume((sequence) => this.endOfCutResult(cutBy, sequence));
    }
  }

  private finish(cause: unknown): void {
    this.ended = true;
    const reason = cause instanceof HangUp ? cause.reason : asSqlError(cause);
    if (!(cause instanceof HangUp || cause instanceof SqlError)) this.log.error({ err: cause }, 'fault in a session');
    else if (reason) this.log.debug({ pid: this.pid, code: reason.sqlState }, reason.message);
    this.task.return();
    this.idleWatch.close();
    this.close(reason);
  }
}
