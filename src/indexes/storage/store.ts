import { access, mkdir, readdir, readFile, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceFile } from '../../catalog/replace-file.js';
import { GatewayError } from '../../errors.js';
import type { Definition, IndexData, LoadedIndex } from '../definition.js';
import { Damage, decodeDefinition, decodeIndex, encodeDefinition, encodeIndex } from './format.js';

/** An index exists while this file does: it is written last and removed first. */
const DEFINITION = 'definition.json';
const DATA = 'index.bin';

/** A folder for each index. The store may hold other things, which are left alone. */
export class Store {
  /** `suffix` keeps the indexes of several warehouses apart. */
  constructor(
    readonly directory: string,
    private readonly suffix: string,
  ) {}

  async names(): Promise<string[]> {
    const folders = await readdir(this.directory).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return [];
      throw this.failure(error);
    });
    const names: string[] = [];
    for (const folder of folders) {
      const spelled = folder.slice(0, folder.length - this.suffix.length);
      const bytes = spelled.replace(/%([\da-f]{2})/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
      const name = Buffer.from(bytes, 'latin1').toString();
      if (this.folderOf(name) !== join(this.directory, folder)) continue;
      await access(join(this.folderOf(name), DEFINITION)).then(
        () => names.push(name),
        () => {},
      );
    }
    return names;
  }

  readDefinition(name: string): Promise<Definition> {
    return this.read(name, DEFINITION, (bytes) => decodeDefinition(bytes.toString()));
  }

  readData(name: string): Promise<LoadedIndex> {
    return this.read(name, DATA, decodeIndex);
  }

  /** After a crash the index is as it was, or as it is meant to be. */
  async write(name: string, definition: Definition, data: IndexData): Promise<LoadedIndex> {
    const folder = this.folderOf(name);
    const parts = await encodeIndex(data);
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await replaceFile(join(folder, DATA), parts);
      await replaceFile(join(folder, DEFINITION), encodeDefinition(definition));
    } catch (error) {
      await rm(join(folder, `${DATA}.new`), { force: true }).catch(() => {});
      throw this.failure(error);
    }
    return { ...data, bytes: parts.reduce((sum, part) => sum + part.length, 0) };
  }

  async remove(name: string): Promise<void> {
    const folder = this.folderOf(name);
    await rm(join(folder, DEFINITION), { force: true }).catch((error: unknown) => {
      throw this.failure(error);
    });
    await Promise.allSettled([DATA, `${DATA}.new`, `${DEFINITION}.new`].map((file) => rm(join(folder, file))));
    await rmdir(folder).catch(() => {});
  }

  private async read<T>(name: string, file: string, decode: (bytes: Buffer) => T | Promise<T>): Promise<T> {
    const path = join(this.folderOf(name), file);
    try {
      return await decode(await readFile(path));
    } catch (error) {
      if (error instanceof Damage) throw new Damage(`${path} ${error.message}`);
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === 'EMFILE' || code === 'ENFILE' || code === 'ENOMEM') throw this.failure(error);
      throw new Damage(`${path} cannot be read: ${code ?? message}`);
    }
  }

  /** No name can leave the store, or meet another on a file system that ignores case. */
  private folderOf(name: string): string {
    const bytes = Buffer.from(name).toString('latin1');
    const spelled = bytes.replace(/[^a-z\d_-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, '0')}`);
    return join(this.directory, spelled + this.suffix);
  }

  private failure(error: unknown): GatewayError {
    return new GatewayError('storage-failure', `the index store ${this.directory} failed: ${(error as Error).message}`);
  }
}
