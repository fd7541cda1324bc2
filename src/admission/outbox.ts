/**
 * Holds calls to applicants until the queues are consistent again, then makes them in a loop. A callback may
 * therefore release or request tickets, and a chain of releases does not deepen the stack.
 */
export class Outbox {
  private pending: (() => void)[] = [];
  private delivering = false;

  constructor(private readonly onFault: (error: unknown) => void) {}

  add(call: () => void): void {
    this.pending.push(call);
  }

  deliver(): void {
    if (this.delivering) return;
    this.delivering = true;
    while (this.pending.length > 0) {
      const calls = this.pending;
      this.pending = [];
      for (const call of calls) {
        try {
          call();
        } catch (error) {
          this.onFault(error);
        }
      }
    }
    this.delivering = false;
  }
}
