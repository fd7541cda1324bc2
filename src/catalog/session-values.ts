import type { EnginePropertyName, EngineValues } from '../config/engine-values.js';
import type { SessionValue } from '../config/session-properties.js';

type Changes = { [Name in EnginePropertyName]?: SessionValue | undefined };

/** The engine properties that one client has set. */
export class SessionValues {
  /** Undefined when there is none. It is replaced, never changed. */
  current: EngineValues | undefined = undefined;
  private kept: Changes | undefined;
  /** What SET LOCAL has changed. */
  private local: Changes | undefined = undefined;

  constructor(private readonly atLogin: Changes | undefined) {
    this.resetAll();
  }

  /** Without a value it goes back to the login's. Unless kept, the change ends with the transaction. */
  set(name: EnginePropertyName, value: SessionValue | undefined, keep: boolean): void {
    const change = { [name]: value ?? this.atLogin?.[name] };
    if (keep) this.kept = { ...this.kept, ...change };
    if (!keep || this.local) this.local = { ...this.local, ...change };
    this.publish();
  }

  resetAll(): void {
    this.kept = this.atLogin;
    this.local = undefined;
    this.publish();
  }

  endTransaction(): void {
    if (!this.local) return;
    this.local = undefined;
    this.publish();
  }

  private publish(): void {
    const set = Object.entries({ ...this.kept, ...this.local }).filter(([, value]) => value !== undefined);
    this.current = set.length > 0 ? Object.fromEntries(set) : undefined;
  }
}
