// The editor's text survives a reload or an expired login, in this tab only.
import type { Session } from '../../data/contract';
import { recall, remember } from '../../lib/storage';

const keyOf = ({ user, warehouse }: Session): string => `draft.${warehouse}.${user}`;

export const savedDraft = (session: Session): string => recall('sessionStorage', keyOf(session)) ?? '';
export const saveDraft = (session: Session, sql: string): void => remember('sessionStorage', keyOf(session), sql);
export const forgetDraft = (session: Session): void => remember('sessionStorage', keyOf(session), undefined);
