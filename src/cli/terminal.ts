/** Control characters, and the marks that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** One line that may quote anybody's text, and that a terminal will not take for a command. */
export function printable(line: string): string {
  return line.replace(UNPRINTABLE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** As one word of a command to paste. */
export function inShell(text: string): string {
  return /^[\w./@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function printLines(lines: readonly string[]): void {
  process.stdout.off('error', leaveIfUnread).on('error', leaveIfUnread);
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

/** On one line. The escapes of `printable` are JSON's own, so the value stays the same. */
export function printJson(value: unknown): void {
  printLines([JSON.stringify(value)]);
}

/** A reader such as `head` may stop early. */
function leaveIfUnread(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
}
