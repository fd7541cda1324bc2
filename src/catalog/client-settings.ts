import { GatewayError } from '../errors.js';
import { badValue, checkRoom, readChoice } from './procedures/values.js';

const COMPUTING_RESOURCE = 'hg_computing_resource';
const MAX_SETTINGS = 200;
const MAX_VALUE_LENGTH = 1024;

/** One client's `hg_*` settings. Hologres's tools set and read many on connect, so every such name is taken. */
export class ClientSettings {
  private readonly values = new Map<string, string>();

  /** Returns what the client must be told, if the setting will do nothing. */
  set(name: string, value: string, { keep }: { keep: boolean }): string | undefined {
    if (name === COMPUTING_RESOURCE) {
      if (readChoice(name, value, ['local', 'serverless']) === 'local') return undefined;
      throw new GatewayError('not-supported', `${name} = 'serverless' is not supported by this release of Sluice`);
    }
    if (value.length > MAX_VALUE_LENGTH) throw badValue(name, value, `at most ${MAX_VALUE_LENGTH} characters`);
    if (keep) {
      if (!this.values.has(name)) checkRoom(this.values.size, MAX_SETTINGS, 'this session', 'hg_* settings');
      this.values.set(name, value);
    }
    return `${name} has no effect in Sluice`;
  }

  reset(name: string): void {
    this.values.delete(name);
  }

  show(name: string): string {
    return this.values.get(name) ?? (name === COMPUTING_RESOURCE ? 'local' : '');
  }
}
