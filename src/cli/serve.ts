import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { type Logger, pino } from 'pino';
import { type ConfigSource, type LoadedConfig, loadConfig, reloadConfig } from '../config/load.js';
import { findEngineNotes } from '../config/warnings.js';
import { lockDataDirectory } from '../gateway/data-lock.js';
import { Gateway } from '../gateway/gateway.js';
import { startSite } from '../http/site.js';
import { banner } from './banner.js';
import { VERSION } from './version.js';

/** Runs the gateway until SIGTERM or SIGINT. A second one cuts the drain short. */
export async function serve(source: ConfigSource): Promise<void> {
  const loaded = loadConfig(source);
  const log = pino({ base: null, timestamp: pino.stdTimeFunctions.isoTime }, pino.destination(process.stderr.fd));
  adopt(loaded, log);
  const stops = new EventTarget();
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stops.dispatchEvent(new Event('stop')));
  const stopAsked = once(stops, 'stop');
  const locking = lockDataDirectory(loaded.config.dataDir);
  const starting = locking.then(() => Gateway.start(loaded, log, VERSION));
  let reloads: Promise<unknown> = starting.catch(() => undefined);
  process.on('SIGHUP', () => {
    reloads = reloads.then(async () => reload(source, await starting));
  });

  const unlock = await locking;
  const gateway = await starting;
  const http = await startSite(gateway);
  const { port, embeddedPassword } = gateway.listener;
  const mysqlPort = gateway.mysqlListener?.port;
  process.stdout.write(banner(loaded.config, { port, mysqlPort, httpPort: http.port, embeddedPassword }));

  await stopAsked;
  log.info('draining');
  await gateway.shutDown(secondStop(stops));
  await http.close();
  await unlock();
  log.info('stopped');
  process.exit(0);
}

/** npm and the terminal each pass on one Ctrl-C, so a signal right behind the first is the same request. */
async function secondStop(stops: EventTarget): Promise<void> {
  await delay(500);
  await once(stops, 'stop');
}

async function reload(source: ConfigSource, gateway: Gateway): Promise<void> {
  const { log } = gateway;
  try {
    const next = reloadConfig(source, gateway.loaded);
    await gateway.reload(next);
    adopt(next, log);
    log.info('reloaded the configuration');
  } catch (error) {
    log.error(`the reload failed, and the running configuration stays: ${(error as Error).message}`);
  }
}

function adopt({ config, settings, warnings }: LoadedConfig, log: Logger): void {
  log.level = config.logLevel;
  for (const note of findEngineNotes(config, settings)) log.info(note);
  for (const warning of warnings) log.warn(warning);
}
