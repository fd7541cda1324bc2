import type { StatementRun } from '../../catalog/activity.js';
import type { EngineValues } from '../../config/engine-values.js';
import type { Turn } from '../../engines/trino/runner.js';
import { splitStatements } from '../../engines/trino/statement-text.js';
import { Fifo } from '../../pool/fifo.js';
import type { Client } from './client.js';

interface Sent {
  readonly run: StatementRun;
  readonly values: EngineValues;
  /** Its statements that have not started. */
  texts?: string[];
}

/** Tells which of a client's runs a starting statement belongs to. In a pipeline each may have another queue's values. */
export class TrinoTurns {
  private readonly sent = new Fifo<Sent>();

  constructor(private readonly client: Client) {}

  expect(run: StatementRun): void {
    const { client, sent } = this;
    const oldest = client.runs.current?.sequence ?? run.sequence;
    while (sent.first && (sent.first.run.sequence < oldest || sent.first.run === run)) sent.shift();
    sent.push({ run, values: client.engineValues() });
  }

  /** Runs start in their order, but those that the session answers itself never ask. */
  take(text: string): Turn | undefined {
    const { sent } = this;
    for (; sent.first; sent.shift()) {
      const { run, values } = sent.first;
      sent.first.texts ??= splitStatements(run.text.bytes.toString()).map((statement) => statement.text);
      const index = sent.first.texts.indexOf(text);
      if (index < 0 && sent.length > 1) continue;
      if (index < 0) return undefined;
      sent.first.texts.splice(0, index + 1);
      return {
        values,
        onPage({ id }): void {
          run.engineQueryId = id;
        },
      };
    }
    return undefined;
  }
}
