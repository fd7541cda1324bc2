import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { BadValue, ConfigError } from './config-error.js';
import { type FileEntry, readPropertiesFile, refuseShellSyntax } from './properties-file.js';
import { path, type ValueType } from './value-types.js';

/** One of openLooKeng's descriptions of a file system. */
export interface FilesystemProfile {
  readonly name: string;
  /** The folder that it names, if it does: an absolute path. */
  readonly directory: string | undefined;
}

const TYPE = 'fs.client.type';
const DIRECTORY = 'fs.local.directory';

/** A name that stands for filesystem/NAME.properties beside the configuration file. */
export const filesystemProfile: ValueType<FilesystemProfile> = {
  name: 'profile',
  parse(name, baseDir): FilesystemProfile {
    if (!/^\w[\w.-]*$/.test(name) || /\.properties$/i.test(name)) {
      throw new BadValue('must be the NAME of a file filesystem/NAME.properties');
    }
    const file = resolve(baseDir, 'filesystem', `${name}.properties`);
    if (!existsSync(file)) throw new BadValue(`${file} does not exist; write ${TYPE}=local into it`);
    return { name, directory: readDirectory(file) };
  },
  show: ({ name }): string => name,
};

function readDirectory(file: string): string | undefined {
  const entries = readEntries(file);
  const refuse = ({ line, name }: FileEntry, reason: string): never => {
    throw new BadValue(`${file}:${line}: ${name}: ${reason}`);
  };
  const find = (name: string): FileEntry | undefined => entries.find((entry) => entry.name.toLowerCase() === name);
  const type = find(TYPE);
  if (type === undefined) throw new BadValue(`${file} needs the line ${TYPE}=local`);
  if (type.text.toLowerCase() === 'hdfs') {
    refuse(type, `Sluice has no HDFS client; mount the file system, and write ${TYPE}=local and ${DIRECTORY}=FOLDER`);
  }
  if (type.text.toLowerCase() !== 'local') refuse(type, 'must be local');
  const directory = find(DIRECTORY);
  for (const entry of entries.filter((each) => each !== type && each !== directory)) {
    const name = entry.name.toLowerCase();
    const nearest = closest(name.slice(0, 200), [TYPE, DIRECTORY]);
    refuse(entry, name === nearest ? 'is set twice' : `unknown property; the nearest is ${nearest}`);
  }
  if (directory === undefined) return undefined;
  if (directory.text === '' || /^\w+:\/\/|\0|\$\{/.test(directory.text)) {
    refuse(directory, 'must be the path of a local or mounted folder');
  }
  try {
    refuseShellSyntax(directory.text);
  } catch (error) {
    refuse(directory, (error as BadValue).message);
  }
  return path.parse(directory.text, dirname(dirname(file)));
}

function readEntries(file: string): FileEntry[] {
  try {
    return readPropertiesFile(file);
  } catch (error) {
    throw error instanceof ConfigError ? new BadValue(error.message) : error;
  }
}
