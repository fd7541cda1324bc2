import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ENGINE_PROPERTIES } from '../../src/config/registry/engine/index.js';
import { HANDED_ON, isAmong, LEFT_OUT, NO_LONGER_EXPERIMENTAL } from '../../src/config/server-line-names.js';
import { trinoNamesOf } from '../../src/config/trino-names.js';
import { NODES, type NodeName, trinoCluster } from '../support/trino.js';
import { CLUSTER_PROPERTIES } from './cluster-properties.js';

const cluster = trinoCluster();

/** A starting node logs a table of its properties: name, default, value. Each catalog's table follows the server's. */
function reported(node: NodeName): Map<string, string> {
  const lastStart = cluster.log(node).split('Disabling stderr output').at(-1) ?? '';
  const [, table = ''] = lastStart.split('\tBootstrap\tPROPERTY ');
  const rows = [...table.matchAll(/\tBootstrap\t(.*)/g)].map(([, row = '']) => row.split(/ {2,}/));
  return new Map(rows.map(([name = '', , value = '']) => [name, value]));
}

test('the folders give a coordinator and two workers', async () => {
  expect(await cluster.rows('SELECT node_id, coordinator, state FROM system.runtime.nodes ORDER BY 1')).toEqual([
    ['coordinator', true, 'active'],
    ['worker-1', false, 'active'],
    ['worker-2', false, 'active'],
  ]);
});

test.each(NODES)('%s reports the values of the file under its own names', (node) => {
  expect(Object.fromEntries(reported(node))).toMatchObject({
    ...Object.assign({}, ...CLUSTER_PROPERTIES.map(([, , values]) => values)),
    'spiller-spill-path': `[${['spill-a', 'spill-b'].map((path) => join(cluster.dir, path, `trino-${node}`)).join(', ')}]`,
    'node.bind-ip': '/127.0.0.1',
  });
});

test('that file has every property which trino-config writes', () => {
  const written = Object.keys(ENGINE_PROPERTIES).filter((name) => trinoNamesOf(name, 'config').length > 0);
  expect(CLUSTER_PROPERTIES.map(([name]) => name)).toEqual(expect.arrayContaining(written));
});

function knownTo(node: NodeName): (name: string) => boolean {
  const known = [...reported(node).keys()];
  return (name) => known.some((each) => isAmong(each, [name]));
}

test.each(NODES)('%s knows the lines that are handed on to every node', (node) => {
  // It sets up its log before it makes the table.
  const lines = [...HANDED_ON, ...NO_LONGER_EXPERIMENTAL].filter((name) => !name.startsWith('log.'));
  expect(lines.filter(knownTo(node))).toEqual(lines);
});

test('Trino knows none of the lines that it is said to lack', () => {
  const known = Object.values(LEFT_OUT).flat().filter(knownTo('coordinator'));
  expect(known).toEqual(['plugin.dir', 'catalog.config-dir', 'http-server.log.path']);
});

test('regex-library=RE2J refuses a back-reference', async () => {
  await expect(cluster.rows(`SELECT regexp_like('aa', '(a)\\1')`)).rejects.toThrow('invalid escape sequence');
});
