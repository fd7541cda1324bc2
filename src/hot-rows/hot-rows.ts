import { Alerts } from './alerts.js';
import { LockWatch } from './diagnosis/lock-watch.js';
import { Gates } from './gates.js';
import type { HotRowHost } from './host.js';
import { Readings } from './readings.js';
import { Advisor } from './review/advisor.js';
import { RowRegister } from './row-register.js';
import type { RowClient } from './row-waits.js';
import { RowWork } from './row-work.js';
import { Counters } from './strategies/counters.js';

/** All that the gateway keeps about hot rows. */
export class HotRows {
  readonly alerts: Alerts;
  readonly rows: RowRegister;
  readonly locks: LockWatch;
  readonly advisor: Advisor;
  private readonly readings: Readings;
  private readonly gates: Gates;

  private constructor(
    private readonly host: HotRowHost,
    readonly counters: Counters,
  ) {
    this.alerts = host.alerts;
    this.rows = host.rows;
    this.locks = new LockWatch(host);
    this.advisor = new Advisor(host);
    this.readings = new Readings(host.config, host.rows);
    this.gates = new Gates(host.config);
  }

  static async open(surroundings: Omit<HotRowHost, 'alerts' | 'rows'>): Promise<HotRows> {
    const host = { ...surroundings, alerts: new Alerts(surroundings.log), rows: new RowRegister() };
    return new HotRows(host, await Counters.open(host));
  }

  workOf(client: RowClient): RowWork {
    return new RowWork(client, this.host, this.counters, this.readings, this.gates);
  }

  async close(): Promise<void> {
    await Promise.all([this.counters.close(), this.locks.close()]);
  }
}
