import { createReadStream } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { count } from '../hot-rows/diagnosis/wording.js';
import { BadScript, type Finding, reviewScript } from '../hot-rows/review/review-script.js';
import { printable, printJson, printLines } from './terminal.js';

export interface ReviewOptions {
  readonly format: 'text' | 'json';
  readonly dialect: 'auto' | 'postgres' | 'mysql';
}

const MAX_MIB = 64;
const STANDARD_INPUT = '-';

type Placed = Finding & { readonly file: string };

/** Gives the exit code: 2 if a file could not be reviewed, else 1 if there are findings. */
export async function review(files: readonly string[], { format, dialect }: ReviewOptions): Promise<number> {
  const errors: string[] = [];
  let findings: Placed[] = [];
  if (files.length === 0 && process.stdin.isTTY) errors.push('name the files to review, or pipe SQL in');
  for (const path of files.length + errors.length > 0 ? files : [STANDARD_INPUT]) {
    const file = path === STANDARD_INPUT ? '<stdin>' : path;
    try {
      const found = reviewScript(await readText(path), dialect === 'auto' ? undefined : dialect);
      findings = findings.concat(found.map((finding) => ({ file, ...finding })));
    } catch (error) {
      const { errno = 0, message } = error as NodeJS.ErrnoException;
      errors.push(`${file}:${error instanceof BadScript ? '' : ' '}${getSystemErrorMap().get(errno)?.[1] ?? message}`);
    }
  }
  if (format === 'json') printJson({ findings, errors });
  else if (findings.length > 0) printLines([...findings.flatMap(linesOf), `${count(findings.length, 'finding')}.`]);
  else if (errors.length === 0) printLines(['No findings.']);
  for (const error of errors) console.error(`sluice: ${printable(error)}`);
  return errors.length > 0 ? 2 : Math.min(findings.length, 1);
}

function linesOf({ file, line, column, rule, statement, reason, cure }: Placed): string[] {
  return [`${file}:${line}:${column}: ${rule}`, `  ${statement}`, `  Reason: ${reason}`, `  Cure: ${cure}`, ''];
}

/** Only ASCII decides anything, so a file in Latin-1 or the like is reviewed rightly as UTF-8. */
async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
    size += chunk.length;
    if (size > MAX_MIB * 2 ** 20) throw new Error(`is larger than the limit of ${MAX_MIB} MiB`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes('\0')) throw new Error('has NUL bytes: it is binary, or UTF-16 without a byte order mark');
  return text;
}
