export interface Pass {
  isGranted: boolean;
  readonly owner: { wake(): void };
}

/** Lets a few of the transactions that begin with one row's lock go to the server, and holds the rest in order. */
export class Gate {
  private holders = 0;
  private waiting: Set<Pass> | undefined = undefined;

  constructor(
    private readonly width: () => number,
    private readonly onEmpty: () => void,
  ) {}

  enter(owner: Pass['owner']): Pass {
    const pass = { isGranted: !this.waiting?.size && this.holders < this.width(), owner };
    if (pass.isGranted) this.holders++;
    else this.waiting = (this.waiting ?? new Set()).add(pass);
    return pass;
  }

  /** Call once for each pass, granted or not. */
  leave(pass: Pass): void {
    if (pass.isGranted) this.holders--;
    else this.waiting?.delete(pass);
    for (const next of this.waiting ?? []) {
      if (this.holders >= this.width()) break;
      this.waiting?.delete(next);
      this.holders++;
      next.isGranted = true;
      next.owner.wake();
    }
    if (this.holders === 0) this.onEmpty();
  }
}
