import { createHash } from 'node:crypto';
import type { Description } from '../server/description.js';
import type { ClientStatement } from './client-names.js';

let privateKeys = 0;

export function makePrivate(statement: ClientStatement): string {
  statement.sharedUnder = undefined;
  statement.key = `#${privateKeys++}`;
  return statement.key;
}

/** Two statements are one if their text, the settings that it is read under, and what the server made of it agree. */
export function makeShared(statement: ClientStatement, description: Description, settingsKey: string): string {
  if (statement.sharedUnder === settingsKey) return statement.key as string;
  statement.sharedUnder = settingsKey;
  statement.key = createHash('sha256')
    .update(JSON.stringify([description.parameterTypes, description.columns, settingsKey]))
    .update((statement.text.revision ?? statement.text).bytes)
    .digest('base64');
  return statement.key;
}
