import { readFileSync, statSync } from 'node:fs';
import { Properties } from 'properties-file/parser';
import { BadValue, ConfigError } from './config-error.js';

export interface FileEntry {
  readonly name: string;
  readonly text: string;
  readonly line: number;
}

const MAX_FILE_BYTES = 2 ** 20;

/** The entries of a Java .properties file in UTF-8, in order, duplicates included. Throws `ConfigError`. */
export function readPropertiesFile(file: string): FileEntry[] {
  const content = readText(file);
  try {
    return new Properties(content).nodes
      .filter((node) => node.type === 'property')
      .map((node) => ({ name: node.key.trim(), text: node.value.trim(), line: node.startingLineNumber }))
      .filter((entry) => entry.name !== '' || entry.text !== '');
  } catch {
    // The parser fails only on a bad \u escape. Its message quotes the value and gives no line.
    const line = content.split(/\r\n|\r|\n/).findIndex(hasBadEscape) + 1;
    throw new ConfigError([`${file}:${line}: \\u must be followed by four hex digits; write a backslash as \\\\`]);
  }
}

/** The format would make these part of the value, and a path or a list would then be wrong without a word. */
export function refuseShellSyntax(text: string, takesQuotes = false): void {
  if (/\s#/.test(text)) throw new BadValue('a comment needs a line of its own');
  if (/^'.*'$/.test(text) || (!takesQuotes && /^".*"$/.test(text)))
    throw new BadValue('write the value without quotes');
}

function hasBadEscape(line: string): boolean {
  return !/^\s*[#!]/.test(line) && /\\u(?![0-9a-fA-F]{4})/.test(line.replaceAll('\\\\', '__'));
}

function readText(file: string): string {
  try {
    if (statSync(file).size > MAX_FILE_BYTES) throw new Error('it is larger than the limit of 1MB');
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    throw new ConfigError([`${file}: cannot be read: ${(error as Error).message}`]);
  }
}
