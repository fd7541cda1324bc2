import type { Logger } from 'pino';
import type { Admission } from '../admission/admission.js';
import type { Definitions } from '../admission/definitions.js';
import { GatewayError } from '../errors.js';
import { encodeDefinitions, readDefinitions } from './definition-file.js';
import { replaceFile } from './replace-file.js';
import { Serial } from './serial.js';

/** The definitions in force. Changes are made one at a time, and each reaches the disk before it applies. */
export class DefinitionStore {
  readonly changes: Serial = new Serial();
  /** In a cluster, changes go through it. */
  sharing: Pick<DefinitionStore, 'change'> | undefined;

  private constructor(
    readonly file: string,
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
    if (this.sharing) return this.sharing.change(edit);
    return this.changes.run(() => this.commit({ ...edit(this.definitions), shared: undefined }));
  }

  /** For what the cluster has decided: it applies even if the disk fails, which is then thrown. */
  async adopt(next: Definitions): Promise<void> {
    try {
      await replaceFile(this.file, encodeDefinitions(next));
    } finally {
      this.apply(next);
    }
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
    this.apply(next);
  }

  private apply(next: Definitions): void {
    this.definitions = next;
    this.admission.define(next);
  }
}
