/**
 * Work that yields whenever it must wait, and looks again each time its session is woken.
 * Unlike an async function it costs no promise and no tick when nothing has to wait.
 */
export type Task<Result = void> = Generator<void, Result, void>;

/** The session that a task runs in. */
export interface Waiter {
  wake(): void;
  /** Throws the cancellation, if the client has asked for one. */
  throwIfCancelled(): void;
}

export function* awaitPromise<Value>(promise: Promise<Value>, waiter: Waiter): Task<Value> {
  let outcome: PromiseSettledResult<Value> | undefined;
  void Promise.allSettled([promise]).then(([settled]) => {
    outcome = settled;
    waiter.wake();
  });
  while (!outcome) {
    waiter.throwIfCancelled();
    yield;
  }
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}
