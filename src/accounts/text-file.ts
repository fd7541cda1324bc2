import { readFile } from 'node:fs/promises';

/** The file's text without its byte order mark. `property` is the setting that named it. */
export async function readTextFile(property: string, file: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (error) {
    throw new Error(`${property}: cannot read ${file}: ${(error as Error).message}`, { cause: error });
  }
}

/** Calls `parse` for each line, and puts the file and line in front of what it throws. */
export function forEachLine(text: string, file: string, parse: (line: string, number: number) => void): void {
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    try {
      parse(line, index + 1);
    } catch (error) {
      throw new Error(`${file}:${index + 1}: ${(error as Error).message}`);
    }
  }
}
