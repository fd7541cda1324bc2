import { duration } from '../quantities.js';

/** Node's timers reach a little under 25 days, and fire at once when given more. */
export const timeout = duration('1ms', '24d');
