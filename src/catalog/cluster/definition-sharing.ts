import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Definitions } from '../../admission/definitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { stampOf } from '../../cluster/shared-definitions.js';
import { GatewayError } from '../../errors.js';
import { messageOf } from '../../own-connections/connection.js';
import { decodeDefinitions, encodeDefinitions } from '../definition-file.js';
import type { DefinitionStore } from '../definition-store.js';
import { replaceFile } from '../replace-file.js';

const LOOK_EVERY_MS = 50;

/**
 * Keeps a gateway's definitions equal to the cluster's. Redis orders the changes, and every gateway keeps them on its
 * disk, from where the latest go back to a Redis that has lost them.
 */
export class DefinitionSharing {
  /** Why the cluster's definitions are not in force here. */
  trouble: string | undefined;
  /** Of Redis's copy, when it was last dealt with. */
  private stamp: string | undefined;
  private catchingUp: Promise<void> | undefined;

  constructor(
    private readonly store: DefinitionStore,
    private readonly cluster: Cluster,
    private readonly log: Logger,
  ) {}

  /** Settles when the change is in force on every gateway that answers. */
  async change(edit: (definitions: Definitions) => Definitions): Promise<void> {
    const { cluster } = this;
    // An emptied Redis may not have had the latest copy back yet.
    while (cluster.membership.isRegrouping) await delay(LOOK_EVERY_MS);
    await this.store.changes.run(async () => {
      let isMade = false;
      while (!isMade) isMade = await this.attempt(edit);
    });
    await cluster.bus.ask('definitions', {});
  }

  onStamp(stamp: string): void {
    if (stamp === this.stamp || this.catchingUp) return;
    this.catchingUp = this.catchUp().finally(() => (this.catchingUp = undefined));
  }

  /** It never rejects. */
  async catchUp(): Promise<void> {
    await this.store.changes.run(() => this.reconcile()).catch(() => {});
  }

  private async attempt(edit: (definitions: Definitions) => Definitions): Promise<boolean> {
    const { store, cluster } = this;
    const before = await this.reconcile().catch((error: unknown) => {
      const cause = this.trouble ?? `the cluster's Redis cannot be used (${messageOf(error)})`;
      throw new GatewayError('storage-failure', `nothing changed: ${cause}`);
    });
    const { lineage, revision } = store.current.shared ?? { lineage: randomUUID(), revision: 0 };
    const next = { ...edit(store.current), shared: { lineage, revision: revision + 1 } };
    const text = encodeDefinitions(next);
    const isMade = await cluster.definitions.replace(before, text).catch((error: unknown) => {
      const message = `the cluster's Redis was lost (${messageOf(error)}), so the change may or may not have been made`;
      throw new GatewayError('outcome-unknown', message);
    });
    if (isMade && !(await this.adopt(next, text))) {
      const message = 'the change is in force in the cluster, but could not be written to the data directory';
      throw new GatewayError('storage-failure', message);
    }
    return isMade;
  }

  /** Gives Redis's copy, which is then the same as the gateway's. */
  private async reconcile(): Promise<string | undefined> {
    const { store, cluster } = this;
    for (;;) {
      const text = await cluster.definitions.read();
      const own = store.current;
      if (stampOf(text) === this.stamp) return text;
      const theirs = text === undefined ? undefined : this.decode(text);
      if (text !== undefined && theirs && !isLater(own, theirs)) {
        if (text !== encodeDefinitions(own)) await this.giveWay(own, theirs, text);
        this.stamp = stampOf(text);
        return text;
      }
      if (isBlank(own)) {
        this.stamp = stampOf(text);
        return text;
      }
      const offer = own.shared ? own : { ...own, shared: { lineage: randomUUID(), revision: 1 } };
      const offered = encodeDefinitions(offer);
      if (!(await cluster.definitions.replace(text, offered))) continue;
      this.log.info({ revision: offer.shared?.revision }, "gave the cluster this gateway's definitions");
      await this.adopt(offer, offered);
      return offered;
    }
  }

  private decode(text: string): Definitions {
    try {
      const definitions = decodeDefinitions(text, (why) => new Error(`The cluster's copy of the definitions ${why}`));
      this.trouble = undefined;
      return definitions;
    } catch (error) {
      if (this.trouble === undefined) this.log.warn({ alert: 'cluster' }, messageOf(error));
      this.trouble = messageOf(error);
      throw error;
    }
  }

  /** Definitions that the cluster's do not descend from are put aside, for an admin to look at. */
  private async giveWay(own: Definitions, theirs: Definitions, text: string): Promise<void> {
    if (!isBlank(own) && !isLater(theirs, own)) {
      const file = `${this.store.file}.replaced-${Date.now()}`;
      await replaceFile(file, encodeDefinitions(own));
      this.log.warn({ file }, "the cluster's definitions replace this gateway's own, which are kept in a file");
    }
    await this.adopt(theirs, text);
  }

  /** False if they are in force, but not on the disk. */
  private async adopt(definitions: Definitions, text: string): Promise<boolean> {
    this.stamp = stampOf(text);
    return this.store.adopt(definitions).then(
      () => true,
      (error: unknown) => {
        this.log.error({ err: error, file: this.store.file }, 'could not store the queue definitions');
        return false;
      },
    );
  }
}

function isLater({ shared: one }: Definitions, { shared: other }: Definitions): boolean {
  return one !== undefined && one.lineage === other?.lineage && one.revision > other.revision;
}

/** A new gateway must not set the cluster's definitions by being the first to arrive. */
function isBlank({ shared, queues, warehouses, userDefaults, defaultWarehouse, counterTables }: Definitions): boolean {
  const lists = [queues, warehouses, userDefaults, counterTables ?? []];
  return shared === undefined && defaultWarehouse === undefined && lists.every((list) => list.length === 0);
}
