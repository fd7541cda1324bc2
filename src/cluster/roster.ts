import { NOW_IN_LUA, redisKey, type Store } from './store.js';

/** What a gateway holds ends this long after its last visit. */
export const LEASE_MS = 6000;
export const ROSTER_CHANNEL = 'roster';
export const DEFINITIONS_KEY: string = redisKey('definitions');
const MEMBERS_KEY = redisKey('members');

/** What a gateway says of itself. */
export interface Introduction {
  readonly name: string;
  readonly version: string;
  /** The longest wait for a slot or a connection, on each warehouse that has waiters. */
  readonly waitsMs: Readonly<Record<string, number>>;
}

/** A gateway's request for a part of one limit. */
export interface Bid {
  readonly limit: number;
  /** What it uses or may start to use before the answer, and so holds in any case. */
  readonly keeps: number;
  readonly asks: number;
  /** What it could use if it were alone. */
  readonly wants: number;
  /** Absent if nobody waits. */
  readonly waitedMs?: number | undefined;
}

export interface Holding extends Pick<Bid, 'asks' | 'wants'> {
  readonly holds: number;
  /** What it may use. It holds more while statements that it started earlier are still running. */
  readonly granted: number;
  readonly waitingSince?: number | undefined;
}

/** Times are those of Redis's clock. */
export interface Member extends Introduction {
  readonly id: string;
  readonly joinedAt: number;
  readonly seenAt: number;
  readonly holdings: Readonly<Record<string, Holding>>;
}

export interface Roster {
  /** The oldest first. */
  readonly members: readonly Member[];
  /** Redis did not know the visitor: it is new, its lease had ended, or Redis was emptied. */
  readonly wasStranger: boolean;
  /** Tells one state of the shared definitions from another. Empty if Redis has none. */
  readonly definitionsStamp: string;
}

/** Grants only what no live member holds, and wakes the others if somebody lacks what it wants. */
const VISIT = `${NOW_IN_LUA}
  local me, bids = cjson.decode(ARGV[1]), cjson.decode(ARGV[2])
  local members, before, isNews = {}, nil, false
  local stored = redis.call('HGETALL', KEYS[1])
  for index = 1, #stored, 2 do
    local member = cjson.decode(stored[index + 1])
    if member.seenAt + ${LEASE_MS} < now then
      redis.call('HDEL', KEYS[1], member.id)
      isNews = true
    elseif member.id == me.id then before = member
    else members[#members + 1] = member end
  end
  local function isLacked(key, own)
    if own and own.wants > own.granted then return true end
    for _, member in ipairs(members) do
      local other = member.holdings[key]
      if other and other.wants > other.granted then return true end
    end
    return false
  end
  me.joinedAt, me.seenAt, me.holdings = before and before.joinedAt or now, now, {}
  local earlier = before and before.holdings or {}
  for key, bid in pairs(bids) do
    local free = bid.limit
    for _, member in ipairs(members) do
      if member.holdings[key] then free = free - member.holdings[key].holds end
    end
    local granted = math.max(0, math.min(bid.asks, free))
    local own = { holds = math.max(bid.keeps, granted), granted = granted, asks = bid.asks, wants = bid.wants }
    if bid.waitedMs then own.waitingSince = now - bid.waitedMs end
    me.holdings[key] = own
    local was = earlier[key]
    local isSame = was and was.holds == own.holds and was.asks == own.asks and was.wants == own.wants
    isNews = isNews or (not isSame and isLacked(key, own))
  end
  for key in pairs(earlier) do isNews = isNews or (not bids[key] and isLacked(key)) end
  redis.call('HSET', KEYS[1], me.id, cjson.encode(me))
  redis.call('PEXPIRE', KEYS[1], ${LEASE_MS})
  if #members > 0 and (isNews or not before) then redis.call('PUBLISH', ARGV[3], me.id) end
  members[#members + 1] = me
  return cjson.encode({
    members = members,
    wasStranger = not before,
    definitionsStamp = redis.call('HGET', KEYS[2], 'stamp') or '',
  })`;

/** Renews the gateway's lease, replaces its holdings, and gives everybody's. */
export async function visit(
  store: Store,
  visitor: Introduction & { readonly id: string },
  bids: Readonly<Record<string, Bid>>,
): Promise<Roster> {
  const values = [JSON.stringify(visitor), JSON.stringify(bids), store.channel(ROSTER_CHANNEL)];
  const answer = await store.use((redis) => redis.eval(VISIT, 2, MEMBERS_KEY, DEFINITIONS_KEY, ...values));
  const roster = JSON.parse(answer as string) as Roster;
  const members = roster.members.toSorted(
    (one, other) => one.joinedAt - other.joinedAt || (one.id < other.id ? -1 : 1),
  );
  return { ...roster, members };
}

export async function leave(store: Store, id: string): Promise<void> {
  await store.use((redis) => redis.multi().hdel(MEMBERS_KEY, id).publish(store.channel(ROSTER_CHANNEL), id).exec());
}
