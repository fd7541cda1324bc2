import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { locate, PSYCOPG } from '../support/programs.js';
import { runProgram } from '../support/run-program.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { ALICE } from '../support/stage.js';

const { sameAsDirect } = useStack({ set: { [POOL_SIZE]: 2 } });
const python = locate(PSYCOPG);
const STORIES = fileURLToPath(new URL('psycopg_stories.py', import.meta.url));

for (const [story, outcome] of Object.entries({
  pipeline: [['item 1'], ['item 2'], [500]],
  prepared: 4120,
  binary: [true, ['item 1', 'item 2']],
  copy: 49_995_000,
  server_cursors: [
    [2, 3],
    [3, 4, 5],
  ],
  nested_transactions: [1],
})) {
  sameAsDirect(`psycopg: ${story}`, async ({ endpoint, database }) => {
    const output = await runProgram(python, [STORIES, story, endpoint.url({ ...ALICE, database })]);
    expect(JSON.parse(output)).toEqual(outcome);
  });
}
