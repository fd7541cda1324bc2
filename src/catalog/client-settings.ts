import { LOCAL, SERVERLESS } from '../admission/queue-properties.js';
import { badValue, checkRoom, readChoice } from './procedures/values.js';

const COMPUTING_RESOURCE = 'hg_computing_resource';
const MAX_SETTINGS = 200;
const MAX_VALUE_LENGTH = 1024;

/** One client's `hg_*` settings. Hologres's tools set and read many on connect, so every such name is taken. */
export class ClientSettings {
  /** Read for every governed statement. */
  wantsServerless = false;
  private values: Map<string, string> | undefined;
  private readonly atLogin: ReadonlyMap<string, string> | undefined;
  private resourceInTransaction: string | undefined;

  constructor(atLogin: Iterable<readonly [string, string]> = []) {
    for (const [name, value] of atLogin) this.set(name, value, { keep: true });
    this.atLogin = this.values && new Map(this.values);
  }

  /** Returns what the client must be told, if the setting will do nothing. Unless kept, it ends with the transaction. */
  set(name: string, written: string, { keep }: { keep: boolean }): string | undefined {
    const isResource = name === COMPUTING_RESOURCE;
    const value = isResource ? readChoice(name, written, [LOCAL, SERVERLESS]) : written;
    if (value.length > MAX_VALUE_LENGTH) throw badValue(name, value, `at most ${MAX_VALUE_LENGTH} characters`);
    if (keep) {
      this.values ??= new Map();
      if (!this.values.has(name)) checkRoom(this.values.size, MAX_SETTINGS, 'this session', 'hg_* settings');
      this.values.set(name, value);
    }
    if (!isResource) return `${name} has no effect in Sluice`;
    this.setResourceInTransaction(keep ? undefined : value);
    return undefined;
  }

  reset(name: string, { keep }: { keep: boolean }): void {
    this.set(name, this.atLogin?.get(name) ?? defaultOf(name), { keep });
    if (keep && !this.atLogin?.has(name)) this.values?.delete(name);
  }

  resetAll(): void {
    this.values = this.atLogin && new Map(this.atLogin);
    this.setResourceInTransaction(undefined);
  }

  endTransaction(): void {
    if (this.resourceInTransaction !== undefined) this.setResourceInTransaction(undefined);
  }

  show(name: string): string {
    const local = name === COMPUTING_RESOURCE ? this.resourceInTransaction : undefined;
    return local ?? this.values?.get(name) ?? defaultOf(name);
  }

  private setResourceInTransaction(value: string | undefined): void {
    this.resourceInTransaction = value;
    this.wantsServerless = this.show(COMPUTING_RESOURCE) === SERVERLESS;
  }
}

function defaultOf(name: string): string {
  return name === COMPUTING_RESOURCE ? LOCAL : '';
}
