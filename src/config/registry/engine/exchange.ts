import { dataSize } from '../../quantities.js';
import { integer } from '../../value-types.js';
import { control } from './engine-property.js';

export const EXCHANGE = {
  'exchange.client-threads': control({
    type: integer(1, 2 ** 31 - 1),
    effects: { trino: 'Threads that fetch data from other nodes.' },
  }),
  'exchange.concurrent-request-multiplier': control({
    type: integer(1, 2 ** 31 - 1),
    effects: { trino: 'Requests in flight for the free space of a buffer.' },
  }),
  'exchange.max-buffer-size': control({
    type: dataSize('1kB', '1GB'),
    default: '32MB',
    effects: {
      duckdb: 'The rows that it computes ahead of a reader, for clients that log in afterwards.',
      gateway: 'If it is set, what is read ahead from a server for a client whose sink is full.',
      trino: 'Data fetched from other nodes and not yet processed.',
    },
  }),
  'exchange.max-response-size': control({
    type: dataSize('1MB', '256MB'),
    default: '16MB',
    effects: {
      gateway: 'The largest page of result rows in the HTTP API. A page always holds at least one row.',
      trino: 'The largest response between nodes.',
    },
  }),
  'sink.max-buffer-size': control({
    type: dataSize('1kB', '1GB'),
    default: '32MB',
    effects: {
      duckdb: 'The same as exchange.max-buffer-size; the lower one counts.',
      gateway:
        'Output that is held back while a statement may still be rerun. If it is set, also the memory for a slow client, which is otherwise 256kB. More output spills or waits.',
      trino: "A task's output that waits to be fetched.",
    },
  }),
} as const;
