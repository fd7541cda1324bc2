import type { MemoryLimits } from '../../config/memory-limits.js';
import type { MemoryUser } from '../../engines/buffer-limit.js';
import type { Client } from './client.js';

export function memoryUser({ slots, output }: Client): MemoryUser {
  return {
    memoryLimits: (): MemoryLimits | undefined => slots.memoryLimits,
    bufferedBytes: (): number => output.bufferedBytes,
  };
}
