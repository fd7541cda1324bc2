/** Waits for a connection that is being opened. If `givenUp` settles first, one that comes late is destroyed. */
export async function unlessGivenUp<Opened>(
  opening: Promise<Opened>,
  givenUp: Promise<unknown>,
  destroy: (late: Opened) => void,
): Promise<Opened | undefined> {
  const opened = await Promise.race([opening, givenUp.then(() => undefined)]);
  if (opened === undefined) opening.then(destroy, () => {});
  return opened;
}
