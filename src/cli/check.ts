import { checkLoginFiles } from '../accounts/login-files.js';
import { showBackend } from '../config/backend-url.js';
import { effectUnder } from '../config/effects.js';
import { loadConfig } from '../config/load.js';

/** Reads a configuration as `serve` would and explains it. Opens no port, server or data directory. */
export async function check(file: string): Promise<void> {
  const { config, settings, warnings } = loadConfig({ file, overrides: [] });
  const loginWarnings = await checkLoginFiles(config);
  for (const setting of settings.values()) {
    const { place, name, shown } = setting;
    console.log(`${place}: ${name} = ${shown}\n  ${effectUnder(setting, config)}`);
  }
  for (const { name, backend } of config.warehouses.values()) {
    console.log(`Warehouse ${name} is ${showBackend(backend)}`);
  }
  for (const warning of [...warnings, ...loginWarnings]) console.error(`warning: ${warning}`);
  console.log(`${file} is valid.`);
}
