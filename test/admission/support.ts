import { Admission } from '../../src/admission/admission.js';
import { NO_DEFINITIONS } from '../../src/admission/definitions.js';

interface Timer {
  at: number;
  callback(): void;
}

export class ManualClock {
  time = 0;
  timers = new Set<Timer>();
  now = () => this.time;
  date = () => this.time;

  after(delayMs, callback) {
    const timer = { at: this.time + delayMs, callback };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  advance(ms) {
    const end = this.time + ms;
    for (;;) {
      let timer: Timer | undefined;
      for (const each of this.timers) if (each.at <= end && (!timer || each.at < timer.at)) timer = each;
      if (!timer) break;
      this.timers.delete(timer);
      this.time = timer.at;
      timer.callback();
    }
    this.time = end;
  }
}

export const queue = (name, properties = {}, classifiers = []) => ({ warehouse: 'w', name, properties, classifiers });

export function setUp(...definitions) {
  const clock = new ManualClock();
  const faults = [];
  const admission = new Admission(clock, (error) => faults.push(error));
  admission.define({ ...NO_DEFINITIONS, queues: definitions });
  const ask = ({
    name = 'q',
    user = 'u',
    digest = 'd',
    inTransaction = false,
    holdsSlot = false,
    priority = 0,
    onDecided = (_ticket) => {},
  } = {}) => {
    const heard = [];
    const applicant = {
      onDecided(ticket) {
        heard.push(ticket.state);
        onDecided(ticket);
      },
      onStillWaiting: (message) => heard.push(message),
    };
    const demand = { user, digest, inTransaction, holdsSlot };
    const ticket = priority
      ? admission.serverless.request(priority, applicant, demand)
      : admission.request({ warehouse: 'w', queue: name, classifier: 'c' }, applicant, demand);
    return Object.assign(ticket, { heard });
  };
  /** Replaces the warehouse's slots and plans, and its queues if they are given. */
  const resize = (slots, { queues = definitions, elasticPlans = [] } = {}) =>
    admission.define({ ...NO_DEFINITIONS, queues, warehouses: [{ name: 'w', state: 'running', slots, elasticPlans }] });
  return { admission, clock, faults, ask, resize };
}

export const states = (tickets) => tickets.map((ticket) => ticket.state).join(' ');
