import type { Viewer } from '../cluster/topics.js';
import { GatewayError } from '../errors.js';
import type { ClientActivity } from './activity.js';

/** One name on two warehouses may be two people, so an account is a user on a warehouse. */
export function maySee(viewer: Viewer, owner: { readonly warehouse: string; readonly user: string }): boolean {
  return viewer.isAdmin || (viewer.facts.user === owner.user && viewer.facts.warehouse === owner.warehouse);
}

export function notAdmin(client: ClientActivity, what: string): GatewayError {
  return new GatewayError('not-admin', `user "${client.facts.user}" is not an admin, and may not ${what}`, {
    hint: "Admins are the backend URL's account and the users in openlookeng.admins.",
  });
}
