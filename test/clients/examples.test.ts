import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PROJECT_DIR } from '../support/programs.js';
import { useStack } from '../support/stack.js';

const stack = useStack();

test('the example of four kinds of work does what its comments say', async () => {
  const file = join(PROJECT_DIR, 'docs/examples/four-kinds-of-work.sql');
  const args = ['-XAt', '-f', file, stack.gateway.url()];
  const { stdout, stderr } = await promisify(execFile)(stack.server.bin('psql'), args);
  expect(stdout).toContain('Fixed Plan');
  expect(stdout).toContain('INSERT 0 1000\nSET\n1001\nSET\n');
  expect(stdout.split('\n').filter((line) => line.includes('|'))).toEqual([
    'insert_1|FAILED|local|f',
    'insert_1|SUCCESS|serverless|t',
    'select_1|FAILED|local|f',
    'select_1|SUCCESS|serverless|t',
    'select_2|FAILED|local|f',
  ]);
  expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(/big query cancelled by .*select_2/)]);
});
