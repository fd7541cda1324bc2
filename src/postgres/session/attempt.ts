import type { ClientOutput } from '../../wire/client-output.js';
import type { ServerError } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { MessageWriter } from '../protocol/writer.js';
import type { Step } from './step.js';

const ENDS_OF_PREPARING: ReadonlySet<number | undefined> = new Set([
  Backend.ParseComplete,
  Backend.CloseComplete,
  Backend.RowDescription,
  Backend.NoData,
]);

/**
 * One try at a step that may have to start over. Its replies are held back from the Bind on. What comes before that
 * prepares or closes statements, which outlasts a failure, so it is passed on and not sent again.
 */
export class Attempt {
  /** The error that the client was spared. */
  stoppedBy: ServerError | undefined = undefined;
  private held: MessageWriter | undefined = new MessageWriter();
  private readonly preparing: number;
  private acknowledged = 0;

  constructor(
    private readonly output: ClientOutput,
    private readonly step: Step,
    private readonly mostHeldBytes: number,
    private readonly startsOverAfter: (error: ServerError) => boolean,
  ) {
    this.preparing = step.fromQuery ? 0 : step.requests.findIndex(({ kind }) => kind === 'bind');
  }

  /** The client has seen nothing of the execution. */
  get isUnseen(): boolean {
    return this.held !== undefined || this.stoppedBy !== undefined;
  }

  append(chunk: Buffer, from: number, to: number): void {
    const { held } = this;
    if (!held) {
      this.output.append(chunk, from, to);
      return;
    }
    held.bytes(chunk, from, to);
    if (this.acknowledged >= this.preparing) {
      if (held.length > this.mostHeldBytes) this.release();
    } else if (ENDS_OF_PREPARING.has(chunk[from])) {
      // Only whole replies go out: a Describe can fail after its ParameterDescription.
      this.acknowledged++;
      this.output.append(held.take());
    }
  }

  absorb(error: ServerError): boolean {
    if (!this.isUnseen || !this.startsOverAfter(error)) return false;
    this.stoppedBy ??= error;
    this.discard();
    return true;
  }

  release(): void {
    if (this.held && this.held.length > 0) this.output.append(this.held.take());
    this.held = undefined;
  }

  discard(): void {
    this.held = undefined;
  }

  /** What the next try must send. */
  remainder(): Step {
    return { ...this.step, requests: this.step.requests.slice(this.acknowledged) };
  }
}
