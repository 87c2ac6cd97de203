import { spawnSync } from 'node:child_process';

const ISOLATE = ['unshare', '-rn', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

/** Put before a command, it leaves it no network but a loopback of its own. Empty where the system does not allow that. */
export const OFFLINE = spawnSync(ISOLATE[0], [...ISOLATE.slice(1), 'true']).status === 0 ? ISOLATE : [];
