import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError } from '../../../config/config-error.js';
import { readPropertiesFile } from '../../../config/properties-file.js';
import type { Layout } from './layout.js';
import { propertiesText } from './properties-text.js';

/** Files for an etc folder, by their paths in it. */
export type EtcFiles = Map<string, string | Buffer>;

const RENAMED_CONNECTORS = new Map([['hive-hadoop2', 'hive']]);
const OPENLOOKENG_CONNECTORS =
  /^(carbondata|dc|greenplum|hana|hbase-connector|kylin|mpp|omnidata-openlookeng|opengauss|vdm)$/;
const COORDINATOR_FILES = [
  'password-authenticator',
  'access-control',
  'group-provider',
  'resource-groups',
  'session-property-config',
];

/** The catalogs in `catalog/` beside the configuration file. Without any, two to try things on. */
export function catalogFiles(beside: string | undefined, layout: Layout, notes: string[]): EtcFiles {
  const dir = beside && join(beside, 'catalog');
  const names = dir && existsSync(dir) ? readdirSync(dir).filter((name) => /^[^.].*\.properties$/.test(name)) : [];
  if (!dir || names.length === 0) return sampleCatalogs(layout);
  const files: EtcFiles = new Map();
  for (const name of names.sort()) {
    const file = join(dir, name);
    const lines = readLines(file);
    const connector = lines.get('connector.name');
    if (!connector) throw new ConfigError([`${file}: needs a line connector.name=NAME`]);
    if (OPENLOOKENG_CONNECTORS.test(connector)) {
      notes.push(`${file}: left out, because Trino has no connector ${connector}`);
      continue;
    }
    const renamed = RENAMED_CONNECTORS.get(connector);
    if (renamed) notes.push(`${file}: the connector ${connector} is written as ${renamed}`);
    files.set(`catalog/${name}`, propertiesText(lines.set('connector.name', renamed ?? connector)));
  }
  return files;
}

/** Those beside the configuration file that say who may log in and do what. */
export function coordinatorFiles(beside: string | undefined): EtcFiles {
  if (beside === undefined) return new Map();
  const names = COORDINATOR_FILES.map((name) => `${name}.properties`).filter((name) => existsSync(join(beside, name)));
  return new Map(names.map((name) => [name, propertiesText(readLines(join(beside, name)))]));
}

/** Adds the files that these name as `etc/FILE`, such as a key store or a password file. */
export function withNamedFiles(files: EtcFiles, beside: string | undefined): EtcFiles {
  const all = new Map(files);
  for (const text of files.values()) {
    for (const [, name = ''] of `${text}`.matchAll(/[=,] *etc\/((?:\w[\w.-]*\/)*\w[\w.-]*) *(?=,|$)/gm)) {
      const file = beside && join(beside, name);
      if (file && !all.has(name) && statSync(file, { throwIfNoEntry: false })?.isFile())
        all.set(name, readFileSync(file));
    }
  }
  return all;
}

function readLines(file: string): Map<string, string> {
  return new Map(readPropertiesFile(file).map(({ name, text }) => [name, text]));
}

function sampleCatalogs({ dir, loopback }: Layout): EtcFiles {
  const files: EtcFiles = new Map([['catalog/tpch.properties', propertiesText([['connector.name', 'tpch']])]]);
  const hive = {
    'connector.name': 'hive',
    'hive.metastore': 'file',
    'hive.metastore.catalog.dir': `file://${join(dir, 'hive')}`,
    'hive.security': 'allow-all',
  };
  // Its tables are in a local folder, which nodes on other machines would not see.
  return loopback ? files.set('catalog/hive.properties', propertiesText(Object.entries(hive))) : files;
}
