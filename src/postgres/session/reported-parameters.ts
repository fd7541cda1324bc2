import type { LexRules } from '../../statement/shape.js';
import type { ClientOutput } from '../../wire/client-output.js';
import { parameterStatus } from '../protocol/backend.js';

const NOTHING: ReadonlyMap<string, string> = new Map();

/** The ParameterStatus values that a client has been told. It hears of changes to its own session and no others. */
export class ReportedParameters {
  rules: LexRules = rulesOf(NOTHING);
  /** Shared with connections and other clients, so it is replaced and never changed. */
  values: ReadonlyMap<string, string> = NOTHING;

  get applicationName(): string {
    return this.values.get('application_name') ?? '';
  }

  /** Takes what a server has reported under this client's settings. True if anything changed. */
  reconcile(parameters: ReadonlyMap<string, string>, output: ClientOutput): boolean {
    const told = this.values;
    if (parameters === told) return false;
    this.values = parameters;
    let changed = false;
    for (const [name, value] of parameters) {
      if (told.get(name) === value) continue;
      output.appendLasting(parameterStatus(name, value));
      changed = true;
    }
    if (changed) this.rules = rulesOf(parameters);
    return changed;
  }
}

function rulesOf(values: ReadonlyMap<string, string>): LexRules {
  return {
    standardStrings: values.get('standard_conforming_strings') !== 'off',
    encoding: values.get('client_encoding') ?? 'UTF8',
  };
}
