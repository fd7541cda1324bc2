import { open, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

/** After a crash the file holds the old text or the new, and the new once this has resolved. */
export async function replaceFile(file: string, text: string | readonly Uint8Array[]): Promise<void> {
  const draft = `${file}.new`;
  await writeAndSync(draft, text);
  await rename(draft, file);
  await writeAndSync(dirname(file));
}

async function writeAndSync(path: string, text?: string | readonly Uint8Array[]): Promise<void> {
  const handle = await open(path, text === undefined ? 'r' : 'w', 0o600);
  try {
    if (text !== undefined) await writeFile(handle, text);
    await handle.sync();
  } finally {
    await handle.close();
  }
}
