// Types only: no server code reaches the bundle.
export type * from '../../src/http/api/contract/index.js';
