import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { send, sendText } from './send.js';

const BUILT = new URL('../web/', import.meta.url);
/** No name that fits can leave the folder. */
const FILE_PATH = /^\/((?:assets\/)?\w[\w.-]{0,200})$/;
const TYPES: ReadonlyMap<string, string> = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
  ['.png', 'image/png'],
  ['.woff2', 'font/woff2'],
]);

/** By name. An asset's name holds the hash of its content, so none goes stale. */
const compressed = new Map<string, Promise<Buffer>>();

/** Serves the console's built files. They hold no data, and the login form is among them, so they need no login. */
export async function servePage(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
  const name = path === '/' ? 'index.html' : (FILE_PATH.exec(path)?.[1] ?? '');
  const type = TYPES.get(extname(name));
  const bytes = type && (await read(name));
  if (!type || !bytes) {
    return sendText(response, 404, path === '/' ? 'the console is not built: run npm run build' : 'not found');
  }
  if (!name.startsWith('assets/')) return send(response, 200, type, bytes);
  response.setHeader('cache-control', 'public, max-age=31536000, immutable').setHeader('vary', 'accept-encoding');
  const takesGzip = /\bgzip\b(?!;\s*q=0(\.0*)?(,|$))/.test(String(request.headers['accept-encoding']));
  if (!takesGzip || !type.startsWith('text/')) return send(response, 200, type, bytes);
  const small = compressed.get(name) ?? promisify(gzip)(bytes);
  compressed.set(name, small);
  send(response.setHeader('content-encoding', 'gzip'), 200, type, await small);
}

function read(name: string): Promise<Buffer | undefined> {
  return readFile(new URL(name, BUILT)).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  });
}
