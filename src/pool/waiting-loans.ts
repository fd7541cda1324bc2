import { Fifo } from './fifo.js';
import type { Lane, Loan } from './loan.js';

export const WAITING_LANES: readonly Lane[] = ['reserve', 'point', 'admitted', 'ordinary'];

/** The loans of one pool that have no connection yet, oldest first in each lane. */
export class WaitingLoans<Connection> {
  size = 0;
  private readonly counts: Record<Lane, number> = { ordinary: 0, admitted: 0, point: 0, reserve: 0, stalled: 0 };
  private readonly lanes = new Map(WAITING_LANES.map((lane) => [lane, new Fifo<Loan<Connection>>()]));

  count(lane: Lane): number {
    return this.counts[lane];
  }

  add(loan: Loan<Connection>): void {
    loan.waiting = true;
    loan.waitingSince = performance.now();
    this.lanes.get(loan.lane)?.push(loan);
    this.counts[loan.lane]++;
    this.size++;
  }

  /** The loan stays in its list until it reaches the front. */
  remove(loan: Loan<Connection>): void {
    loan.waiting = false;
    this.counts[loan.lane]--;
    this.size--;
    const list = this.lanes.get(loan.lane);
    while (list?.first?.waiting === false) list.shift();
  }

  oldest(laneIsOpen: (lane: Lane) => boolean = (): boolean => true): Loan<Connection> | undefined {
    let oldest: Loan<Connection> | undefined;
    for (const lane of WAITING_LANES) {
      if (this.counts[lane] === 0) continue;
      const loan = this.lanes.get(lane)?.first;
      if (loan && (!oldest || loan.waitingSince < oldest.waitingSince) && laneIsOpen(lane)) oldest = loan;
    }
    return oldest;
  }
}
