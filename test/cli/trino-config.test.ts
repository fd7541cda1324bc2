import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { trinoConfig } from '../../src/cli/trino-config.js';
import { readPropertiesFile } from '../../src/config/properties-file.js';
import { dir } from '../config/files.js';
import { sluice } from '../support/command.js';

vi.spyOn(process.stdout, 'write').mockReturnValue(true);

/** An etc folder with these files, and the command on its config.properties. */
function etc(files: Readonly<Record<string, string>>) {
  const root = mkdtempSync(join(dir, 'etc-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  const [config, out] = [join(root, 'config.properties'), join(root, 'out')];
  const path = (node: string, name = 'config.properties') => join(out, node, 'etc', name);
  return {
    root,
    config,
    out,
    path,
    write: (options = {}) => trinoConfig(out, { config, workers: '2', ...options }),
    read: (node: string, name?: string) =>
      Object.fromEntries(readPropertiesFile(path(node, name)).map((line) => [line.name, line.text])),
  };
}

test('writes a folder for each node, and says what it renamed and how to start them', () => {
  const { config, out, read, path } = etc({
    'config.properties': 'http-server.http.port=9000\ntask.writer-count=4\nexperimental.spill-order-by=true',
  });
  const { status, stdout } = sluice(['trino-config', out, '--config', config, '--workers', '3']);
  expect(status).toBe(0);
  expect(stdout).toContain(':2: task.writer-count: written as task.min-writer-count and task.max-writer-count');
  expect(stdout).toContain(':3: experimental.spill-order-by: left out');
  expect(stdout).toContain(`launcher start --etc-dir ${out}/worker-3/etc`);
  expect(read('coordinator')).toMatchObject({ coordinator: 'true', 'http-server.http.port': '9000' });
  expect(read('worker-3')).toMatchObject({
    coordinator: 'false',
    'http-server.http.port': '9003',
    'discovery.uri': 'http://127.0.0.1:9000',
    'task.max-writer-count': '4',
  });
  expect(statSync(path('worker-1')).mode & 0o777).toBe(0o600);
});

test("an openLooKeng server's lines reach only the nodes that can start with them", () => {
  const { write, read } = etc({
    'config.properties': `discovery.uri=http://example.net:8080
      plugin.dir=/opt/openlookeng/plugin
      hetu.embedded-state-store.enabled=true
      scheduler.http-client.idle-timeout=1m
      exchange.http-client.idle-timeout=2m`,
  });
  write();
  const [coordinator, worker] = [read('coordinator'), read('worker-1')];
  expect(coordinator).toMatchObject({ 'scheduler.http-client.idle-timeout': '1m' });
  expect(worker).toMatchObject({
    'exchange.http-client.idle-timeout': '2m',
    'discovery.uri': 'http://example.net:8080',
  });
  expect(Object.keys(worker).join()).not.toMatch(/scheduler\.http|bind-ip/);
  expect(Object.keys({ ...coordinator, ...worker }).join()).not.toMatch(/plugin|hetu/);
});

test('takes the catalogs and the profile from beside the file, and no two nodes share a spill folder', () => {
  const { write, read, path, root } = etc({
    'config.properties':
      'snapshot_enabled=true\nhetu.experimental.snapshot.profile=nfs\nexperimental.spiller-spill-path=/données',
    'filesystem/nfs.properties': 'fs.client.type=local\nfs.local.directory=mounted',
    'catalog/lake.properties': 'connector.name=hive-hadoop2\nhive.config.resources=etc/site.xml',
    'catalog/remote.properties': 'connector.name=dc',
    'site.xml': '<configuration/>',
  });
  write();
  expect(read('worker-2')).toMatchObject({ 'retry-policy': 'TASK', 'spiller-spill-path': '/données/trino-worker-2' });
  expect(read('worker-2', 'exchange-manager.properties')['exchange.base-directories']).toBe(
    join(root, 'mounted/exchange'),
  );
  expect(read('worker-2', 'catalog/lake.properties')['connector.name']).toBe('hive');
  expect(readFileSync(path('worker-2', 'site.xml'), 'utf8')).toBe('<configuration/>');
  expect(existsSync(path('worker-2', 'catalog/remote.properties'))).toBe(false);
});

test('a second run loses no edit', () => {
  const { write, read, path, config } = etc({ 'config.properties': 'task.concurrency=2\n' });
  write();
  appendFileSync(path('worker-1'), 'query.max-length=5\n');
  write();
  writeFileSync(config, 'task.concurrency=4');
  expect(write).toThrow(/worker-1.* was edited, and would be lost\nNothing was written/);
  expect(read('coordinator')['task.concurrency']).toBe('2');
  write({ force: true, workers: '1' });
  expect(read('worker-1')['task.concurrency']).toBe('4');
  expect(read('worker-1', 'config.properties.edited')['query.max-length']).toBe('5');
  expect(existsSync(path('worker-2'))).toBe(false);
});

test.each([
  ['', '-1', '--workers must be a whole number'],
  ['task.concurrency=3', '2', 'must be a power of 2'],
  ['node-scheduler.include-coordinator=false', '0', 'no node could run a query'],
  ['http-server.authentication.type=PASSWORD', '2', 'needs internal-communication.shared-secret'],
  ['http-server.https.port=8081', '2', '8081 is the HTTP port of worker-1'],
])('writes nothing for %j with %s workers', (content, workers, reason) => {
  const { write, out } = etc({ 'config.properties': content });
  expect(() => write({ workers })).toThrow(reason);
  expect(existsSync(out)).toBe(false);
});
