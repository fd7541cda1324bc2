import { bundleSluice } from '../support/bundle.js';
import { findOrInstall, POSTGRES, PSYCOPG } from '../support/programs.js';
import { CLUSTER_VARIABLE, startTrino, TRINO, trinoCluster } from '../support/trino.js';
import { CLUSTER_PROPERTIES } from './cluster-properties.js';

/** Starts the one cluster that all the files share, unless one is running already. */
export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  if (process.env.SLUICE_TEST_UNBUNDLED !== '1') process.env.SLUICE_TEST_BUNDLE = await bundleSluice();
  for (const program of [TRINO, POSTGRES, PSYCOPG]) findOrInstall(program);
  if (process.env[CLUSTER_VARIABLE]) {
    await trinoCluster().start();
    return undefined;
  }
  const { cluster, stop } = await startTrino(Object.fromEntries(CLUSTER_PROPERTIES));
  process.env[CLUSTER_VARIABLE] = cluster.dir;
  return stop;
}
