import type { Logger } from 'pino';
import type { Admission } from '../admission/admission.js';
import type { ClientActivity } from '../catalog/activity.js';
import type { DefinitionStore } from '../catalog/definition-store.js';
import type { LiveConfig } from '../config/config.js';
import type { Alerts } from './alerts.js';
import type { RowRegister } from './row-register.js';

/** What the parts of the hot-row code need from the rest of the gateway. */
export interface HotRowHost {
  readonly config: LiveConfig;
  readonly log: Logger;
  readonly admission: Admission;
  readonly definitions: DefinitionStore;
  readonly alerts: Alerts;
  readonly rows: RowRegister;
  readonly clients: () => Iterable<ClientActivity>;
}
