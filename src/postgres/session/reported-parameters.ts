import type { LexRules } from '../../statement/shape.js';
import { parameterStatus } from '../protocol/backend.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { ClientOutput } from './client-output.js';

/** The ParameterStatus values that a client has been told. It hears of changes to its own session and no others. */
export class ReportedParameters {
  rules: LexRules;
  /** The state of a connection that was last found to agree. */
  private agreedWith: ReadonlyMap<string, string> | undefined;

  /** The map may be shared with other clients, so it is replaced and never changed. */
  constructor(private values: ReadonlyMap<string, string>) {
    this.rules = rulesOf(values);
  }

  get applicationName(): string {
    return this.values.get('application_name') ?? '';
  }

  greet(output: ClientOutput): void {
    for (const [name, value] of this.values) output.append(parameterStatus(name, value));
  }

  /** Call when the connection has answered under this client's settings. True if anything changed. */
  reconcile({ parameters }: ServerConnection, output: ClientOutput): boolean {
    if (parameters === this.agreedWith) return false;
    this.agreedWith = parameters;
    let changed = false;
    for (const [name, value] of parameters) {
      if (this.values.get(name) === value) continue;
      output.append(parameterStatus(name, value));
      changed = true;
    }
    if (!changed) return false;
    this.values = parameters;
    this.rules = rulesOf(parameters);
    return true;
  }
}

function rulesOf(values: ReadonlyMap<string, string>): LexRules {
  return {
    standardStrings: values.get('standard_conforming_strings') !== 'off',
    encoding: values.get('client_encoding') ?? 'UTF8',
  };
}
