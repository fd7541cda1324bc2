import type { Logger } from 'pino';
import type { Admission } from '../admission/admission.js';
import type { Definitions } from '../admission/definitions.js';
import { GatewayError } from '../errors.js';
import { encodeDefinitions, readDefinitions, replaceFile } from './definition-file.js';
import { Serial } from './serial.js';

/** The definitions in force. Changes are made one at a time, and each reaches the disk before it applies. */
export class DefinitionStore {
  private readonly changes = new Serial();

  private constructor(
    private readonly file: string,
    private readonly admission: Admission,
    private readonly log: Logger,
    private definitions: Definitions,
  ) {
    admission.define(definitions);
  }

  static async open(file: string, admission: Admission, log: Logger): Promise<DefinitionStore> {
    return new DefinitionStore(file, admission, log, await readDefinitions(file));
  }

  get current(): Definitions {
    return this.definitions;
  }

  change(edit: (definitions: Definitions) => Definitions): Promise<void> {
    return this.changes.run(() => this.commit(edit(this.definitions)));
  }

  settled(): Promise<void> {
    return this.changes.run(async () => {});
  }

  private async commit(next: Definitions): Promise<void> {
    const text = encodeDefinitions(next);
    try {
      await replaceFile(this.file, text);
    } catch (error) {
      this.log.error({ err: error, file: this.file }, 'could not store the queue definitions');
      // The failure may have come after the rename, and a restart must not apply a refused change.
      await replaceFile(this.file, encodeDefinitions(this.definitions)).catch(() => {});
      const { code } = error as NodeJS.ErrnoException;
      throw new GatewayError('storage-failure', `could not write to the data directory (${code}), so nothing changed`);
    }
    this.definitions = next;
    this.admission.define(next);
  }
}
