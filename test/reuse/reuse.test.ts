import { onEachProtocol } from '../support/engines.js';
import { ctes } from './ctes.js';
import { largeResults } from './large-results.js';
import { onAndOff } from './on-and-off.js';
import { sharing } from './sharing.js';

// One file, so that all the stories of an engine share a server and a gateway.
onEachProtocol(
  (test, engine) => {
    for (const stories of [sharing, largeResults, ctes, onAndOff]) stories(test, engine);
  },
  { 'optimizer.reuse-table-scan': true },
);
