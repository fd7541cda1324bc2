// The entry point of the demo's gateway. Its configuration comes as a message, which keeps the password out of `ps`.
import { once } from 'node:events';
import type { ConfigSource } from '../config/load.js';

// A demo that was killed must not leave its gateway on the ports.
process.on('disconnect', () => process.kill(process.pid, 'SIGTERM'));

try {
  const [source] = await once(process, 'message');
  const { serve } = await import('../cli/serve.js');
  await serve(source as ConfigSource);
} catch (error) {
  process.stderr.write(`${(error as Error).message.replace(/^/gm, 'sluice: ')}\n`, () => process.exit(1));
}
