import { dirname, resolve } from 'node:path';
import { BadValue } from './config-error.js';
import type { ConfigSource } from './load.js';
import { readPropertiesFile, refuseShellSyntax } from './properties-file.js';
import { findProperty, type NamedProperty } from './property-names.js';
import type { Setting, Settings } from './settings.js';

interface Entry {
  readonly name: string;
  readonly text: string;
  readonly place: string;
  readonly baseDir: string;
  readonly inFile: boolean;
}

export interface ReadSettings {
  readonly settings: Settings;
  readonly problems: readonly string[];
  /** Properties that were given a value which could not be used. */
  readonly rejected: ReadonlySet<string>;
}

const ENV_REFERENCE = /\$\{ENV:([\w.-]+)\}/gi;

/** Reads every line and flag on its own; how they fit together is for the cross-checks. */
export function readSettings(source: ConfigSource): ReadSettings {
  const settings = new Map<string, Setting>();
  const problems: string[] = [];
  const rejected = new Set<string>();
  const firstPlaces = new Map<string, string>();
  const overridden = new Set(source.overrides.map(([name]) => name.toLowerCase()));

  for (const entry of entriesOf(source)) {
    let named: NamedProperty | undefined;
    try {
      named = findProperty(entry.name);
      if (entry.inFile) {
        const first = firstPlaces.get(named.name);
        if (first !== undefined) throw new BadValue(`is set twice, first at ${first}`);
        firstPlaces.set(named.name, entry.place);
        if (overridden.has(named.name.toLowerCase())) continue;
      }
      settings.set(named.name, readSetting(named, entry));
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      if (named !== undefined) rejected.add(named.name);
      problems.push(`${entry.place}: ${quote(entry, named)}: ${error.message}`);
    }
  }
  return { settings, problems, rejected };
}

function entriesOf({ file, overrides }: ConfigSource): Entry[] {
  const flags = overrides.map(([name, text]) => ({ name, text, place: 'command line', baseDir: '.', inFile: false }));
  if (file === undefined) return flags;
  const baseDir = dirname(resolve(file));
  const lines = readPropertiesFile(file).map(({ name, text, line }) => ({
    name,
    text,
    place: `${file}:${line}`,
    baseDir,
    inFile: true,
  }));
  return [...lines, ...flags];
}

function readSetting(named: NamedProperty, entry: Entry): Setting {
  const { type } = named.property;
  if (entry.inFile && !type.takesAnyText) refuseShellSyntax(entry.text, type.takesQuotes);
  const expanded = type.verbatim ? entry.text : expandEnvironment(entry.text);
  const text = type.secret ? expanded : expanded.trim();
  if (text === '' && !type.mayBeEmpty) throw new BadValue('has no value');
  if (text.includes('\0')) throw new BadValue('holds a NUL character');
  const value = type.parse(text, entry.baseDir);
  // What comes from the environment may be a secret, whatever its type.
  const asWritten = !type.secret && expanded !== entry.text;
  return { ...named, value, shown: asWritten ? entry.text : (type.show?.(value) ?? text), place: entry.place };
}

function expandEnvironment(text: string): string {
  if (/\$\{ENV/i.test(text.replace(ENV_REFERENCE, ''))) {
    throw new BadValue(`an environment variable is written \${ENV:NAME}`);
  }
  return text.replace(ENV_REFERENCE, (_, variable: string) => {
    const value = process.env[variable];
    if (typeof value !== 'string') throw new BadValue(`the environment variable ${variable} is not set`);
    return value;
  });
}

/** The value of an unknown property is left out as well: its name may be a secret one, misspelt. */
function quote(entry: Entry, named: NamedProperty | undefined): string {
  const text = named === undefined || named.property.type.secret ? entry.name : `${entry.name}=${entry.text}`;
  const printable = text.replace(/\p{C}/gu, '?');
  return printable.length > 120 ? `${printable.slice(0, 120)}…` : printable;
}
