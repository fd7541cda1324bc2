const NAME_BYTES = 63;

/** A user's or database's name as PostgreSQL stores it: a long one is cut, between characters. */
export function storedName(name: string): string {
  if (Buffer.byteLength(name) <= NAME_BYTES) return name;
  const room = Buffer.alloc(NAME_BYTES);
  return room.toString('utf8', 0, room.write(name));
}
