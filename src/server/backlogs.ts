// What an embedded log keeps for the groups and sinks that are missing from the configuration.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AaaError } from '../core/errors.js';
import { counted } from '../core/wording.js';
import type { EmbeddedLog } from '../log/embedded.js';
import {
  ALERTS_PLAN,
  createGroups,
  EVALUATOR_PREFIX,
  type GroupPlan,
  PICKS_PREFIX,
  SINK_PREFIX,
  unplannedGroups,
} from '../log/groups.js';
import type { StageSettings } from './stages.js';

/** In the data folder while its last start had a configuration file. */
const CONFIGURED_FILE = 'configured';

export function wasConfigured(dataFolder: string): boolean {
  return existsSync(join(dataFolder, CONFIGURED_FILE));
}

/** Parks the groups that are not in the plan, resumes those that are back, and creates those that are new. */
export async function arrangeGroups(
  log: EmbeddedLog,
  plan: readonly GroupPlan[],
  { config, dataFolder }: StageSettings,
  warn: (message: string) => void,
): Promise<void> {
  const mark = dataFolder === null ? null : join(dataFolder, CONFIGURED_FILE);
  // The default checks have the name of a file's unnamed group, but its backlog is not theirs to score.
  const own = plan.filter(({ group }) => !(config.isDefault && group.startsWith(EVALUATOR_PREFIX)));
  const hadFile = dataFolder !== null && wasConfigured(dataFolder);
  const leaving = await unplannedGroups(log, hadFile ? own : plan);
  for (const { topic, group } of leaving) {
    await log.park(topic, group);
    // These owe nobody the work that they miss.
    if (group === ALERTS_PLAN.group || group.startsWith(PICKS_PREFIX)) log.dropParked(topic, group);
  }
  if (mark && config.isDefault) rmSync(mark, { force: true });
  else if (mark && !hadFile) writeFileSync(mark, '');
  for (const { topic, group } of own) await log.resume(topic, group);
  // A new sink starts where the one that it replaces has stopped. An older backlog would have it repeat all since then.
  const replaced = leaving.filter(({ group }) => group.startsWith(SINK_PREFIX));
  await createGroups(log, plan, replaced.length > 0 ? replaced : log.parked());

  for (const [name, records] of Object.entries(backlogsOf(log))) {
    const kept = `${name} is not configured now, and its backlog of ${counted(records, 'record')} is kept.`;
    warn(`${kept} It goes on from there when it is back. "aaa backlog drop" gives the backlog up.`);
  }
}

export function backlogsOf(log: EmbeddedLog | undefined): Record<string, number> {
  return Object.fromEntries(log?.parked().map(({ group, lag }) => [group, lag]) ?? []);
}

export function dropBacklog(log: EmbeddedLog | undefined, name: string): { dropped: number } {
  const parked = log?.parked().find(({ group }) => group === name);
  if (!parked) {
    throw new AaaError('not_found', {
      message: `No backlog is kept for "${name}". "aaa backlog" lists those that are.`,
    });
  }
  log?.dropParked(parked.topic, name);
  return { dropped: parked.lag };
}
