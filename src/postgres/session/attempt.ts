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
  /** Part of a reply from before the Bind. */
  private readonly begun = new MessageWriter();
  private readonly preparing: number;
  private acknowledged = 0;

  constructor(
    private readonly output: ClientOutput,
    private readonly step: Step,
    mostHeldBytes: number,
    private readonly startsOverAfter: (error: ServerError) => boolean,
  ) {
    this.preparing = step.fromQuery ? 0 : step.requests.findIndex(({ kind }) => kind === 'bind');
    output.hold(mostHeldBytes);
  }

  /** The client has seen nothing of the execution. */
  get isUnseen(): boolean {
    return this.output.isHolding || this.stoppedBy !== undefined;
  }

  append(chunk: Buffer, from: number, to: number): void {
    const { output, begun } = this;
    if (this.acknowledged >= this.preparing || !output.isHolding) {
      output.appendReply(chunk, from, to);
      return;
    }
    begun.bytes(chunk, from, to);
    if (!ENDS_OF_PREPARING.has(chunk[from])) return;
    // Only whole replies go out: a Describe can fail after its ParameterDescription.
    this.acknowledged++;
    output.append(begun.take());
  }

  absorb(error: ServerError): boolean {
    if (!this.isUnseen || !this.startsOverAfter(error)) return false;
    this.stoppedBy ??= error;
    this.discard();
    return true;
  }

  release(): void {
    if (this.begun.length > 0) this.output.append(this.begun.take());
    this.output.release();
  }

  discard(): void {
    this.begun.take();
    this.output.discard();
  }

  /** What the next try must send. */
  remainder(): Step {
    return { ...this.step, requests: this.step.requests.slice(this.acknowledged) };
  }
}
