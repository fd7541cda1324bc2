// The package is held at 1.5.1, which has no types: 1.6 crashes Node.js 20 as it loads.
declare module 'fs-native-extensions' {
  /** False if another descriptor holds the lock. */
  export function tryLock(descriptor: number): boolean;
}
