/** Keeps a connection with its client for a moment after a transaction. */
export class Linger {
  state: 'none' | 'running' | 'over' = 'none';
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onOver: () => void) {}

  start(milliseconds: number): void {
    this.stop();
    this.state = 'running';
    this.timer = setTimeout(() => {
      this.state = 'over';
      this.onOver();
    }, milliseconds);
  }

  stop(): void {
    if (this.state === 'running') clearTimeout(this.timer);
    this.state = 'none';
  }
}
