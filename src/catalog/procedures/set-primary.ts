import { GatewayError } from '../../errors.js';
import { cite } from '../text.js';
import { type Call, type Procedure, warn } from './procedure.js';
import { badValue } from './values.js';

/** For when the gateway will not choose: two servers take writes, or only one that it has left before. */
export const SET_PRIMARY: Procedure = {
  name: 'sluice.set_primary',
  required: ['warehouse', 'server'],
  exactArguments: true,
  async run(call: Call, warehouse: string, address: string): Promise<void> {
    const { topology } = call.sources;
    const set = topology.of(warehouse);
    if (!set) throw new GatewayError('no-such-object', `there is no warehouse ${cite(warehouse)} with several servers`);
    const server = set.find(address.trim().toLowerCase());
    if (!server) throw badValue('server', address, `one of ${set.servers.map((each) => each.address).join(', ')}`);
    await server.check();
    if (!server.sighting?.isWritable) {
      const why = server.failure ?? 'promote it first';
      throw new GatewayError('bad-value', `server ${server.address} takes no writes: ${why}`);
    }
    if (server !== set.primary || !set.hasPrimary) set.crown(server);
    const [gap] = await Promise.all([topology.exchange(), topology.saved()]);
    if (gap !== undefined) warn(call, `other gateways may not follow yet: ${gap}`);
  },
};
