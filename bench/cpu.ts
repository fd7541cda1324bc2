import { readFileSync } from 'node:fs';

/** The unit of /proc/PID/stat, whatever the kernel's own clock rate. */
const TICKS_PER_SECOND = 100;

/** User and system time of all a process's threads so far. Undefined without a process, or off Linux. */
export function cpuSeconds(pid: number | undefined): number | undefined {
  if (pid === undefined || process.platform !== 'linux') return undefined;
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const afterName = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(afterName[11]) + Number(afterName[12])) / TICKS_PER_SECOND;
}
