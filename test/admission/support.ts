import { Admission } from '../../src/admission/admission.js';
import { NO_DEFINITIONS } from '../../src/admission/definitions.js';

export class ManualClock {
  time = 0;
  timers = new Set<{ at: number; callback: () => void }>();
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
      const [timer] = [...this.timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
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
  const ask = ({ name = 'q', inTransaction = false, onDecided = (_ticket) => {} } = {}) => {
    const heard = [];
    const applicant = {
      onDecided(ticket) {
        heard.push(ticket.state);
        onDecided(ticket);
      },
      onStillWaiting: (message) => heard.push(message),
    };
    const ticket = admission.request({ warehouse: 'w', queue: name, classifier: 'c' }, applicant, {
      user: 'u',
      digest: 'd',
      inTransaction,
      holdsSlot: false,
    });
    return Object.assign(ticket, { heard });
  };
  return { admission, clock, faults, ask };
}

export const states = (tickets) => tickets.map((ticket) => ticket.state).join(' ');
