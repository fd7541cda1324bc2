import { expect, test } from 'vitest';
import { TrinoFailure } from '../../src/engines/trino/errors.js';
import { unknownOutcome } from '../../src/engines/trino/write-outcome.js';

// A cluster cannot be made to fail in these ways at the moment of a commit.
test.each([
  ['ICEBERG_COMMIT_ERROR', 'org.apache.iceberg.exceptions.CommitStateUnknownException', '08007'],
  ['ICEBERG_COMMIT_ERROR', 'org.apache.iceberg.exceptions.CommitFailedException', undefined],
  ['EXCEEDED_CPU_LIMIT', 'io.trino.ExceededCpuLimitException', '08007'],
  ['CLUSTER_OUT_OF_MEMORY', 'io.trino.spi.TrinoException', '08007'],
  ['TRANSACTION_ALREADY_ABORTED', 'io.trino.spi.TrinoException', undefined],
])('a commit that fails with %s for %s gives %s', (errorName, type, sqlState) => {
  const failureInfo = { type: 'io.trino.spi.TrinoException', cause: { type } };
  const failure = new TrinoFailure({ errorName, errorType: 'EXTERNAL', failureInfo }, 'id', undefined, false);
  expect(unknownOutcome(failure)?.sqlState).toBe(sqlState);
});
