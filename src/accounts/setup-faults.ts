import type { Logger } from 'pino';
import type { SqlError } from '../errors.js';

const OPENING = 'Sluice cannot check logins';

/** Whether a login was refused for a fault of the set-up, which says nothing against its account. */
export function isSetupFault({ message }: SqlError): boolean {
  return message.startsWith(OPENING);
}

/** A fault of the set-up fails every login to a warehouse, and is logged once. */
export class SetupFaults {
  private last = '';

  constructor(private readonly log: Logger) {}

  /** Gives the message for the client. */
  report(problem: string, cause?: SqlError): string {
    const message = `${OPENING}: ${problem}`;
    if (problem !== this.last) this.log.error({ cause: cause?.message }, message);
    this.last = problem;
    return message;
  }

  clear(): void {
    this.last = '';
  }
}
