import { MAX_ITERATIONS } from '../accounts/scram.js';

/** Options for node-postgres, which takes whatever is left unsaid from the gateway's own PG* variables. */
export function pgDefaults(): object {
  return {
    ssl: false,
    sslnegotiation: 'postgres',
    client_encoding: 'UTF8',
    // Said only where they must be, since a pooler in front of the server may refuse these parameters.
    options: process.env.PGOPTIONS && ' ',
    replication: process.env.PGREPLICATION && 'off',
    scramMaxIterations: MAX_ITERATIONS,
  };
}
