import type { Subject } from '../core/verdict.js';
import { type Checkpoint, type GroupCheckpoint, groupKey, type Log, Topic } from './log.js';

export const ASSEMBLE_GROUP = 'assemble';
export const STORE_GROUP = 'store';
/** On Kafka each store has a group of its own. */
export const STORE_PREFIX = `${STORE_GROUP}:`;
/** All stores share it, so that a score from outside is recorded once. */
export const FEEDBACK_GROUP = 'feedback';
export const EVALUATOR_PREFIX = 'evaluate:';
/** A group with `scope: session` has two more stages, before its evaluator. */
export const TURNS_PREFIX = 'turns:';
export const SESSIONS_PREFIX = 'sessions:';
/** A group with `onFeedback` has a stage in the store's role, which finds the runs that feedback asks for. */
export const PICKS_PREFIX = 'picks:';
export const SINK_PREFIX = 'export:';

export const evaluatorGroup = (name: string): string => EVALUATOR_PREFIX + name;
export const sinkGroup = (name: string): string => SINK_PREFIX + name;

export interface GroupPlan {
  topic: Topic;
  group: string;
  /** Where it starts when it is new. */
  from: 'earliest' | 'latest';
}

/** It reads nothing, and joins only to have one holder and a state. This topic is small, and no group holds up its trimming. */
export const ALERTS_PLAN: GroupPlan = { topic: Topic.erasures, group: 'alerts', from: 'latest' };

interface Scoped {
  group: string;
  scope?: Subject;
}

/** Where a group's evaluator finds its work. */
export function subjectsTopic({ scope }: Scoped): Topic {
  return scope === 'session' ? Topic.sessions : Topic.runs;
}

/** The groups on the log that an evaluator group needs, later stages first. */
export function evaluatorPlan({ group, scope, from }: Scoped & Pick<GroupPlan, 'from'>): GroupPlan[] {
  if (scope !== 'session') return [{ topic: Topic.runs, group: evaluatorGroup(group), from }];
  return [
    { topic: Topic.sessions, group: evaluatorGroup(group), from: 'latest' },
    { topic: Topic.sessions, group: SESSIONS_PREFIX + group, from: 'latest' },
    { topic: Topic.runs, group: TURNS_PREFIX + group, from },
  ];
}

/** The groups on the log that are not in the plan. */
export async function unplannedGroups(log: Log, plan: readonly GroupPlan[]): Promise<GroupCheckpoint[]> {
  const planned = new Set(plan.map(groupKey));
  return (await log.checkpoints()).filter((checkpoint) => !planned.has(groupKey(checkpoint)));
}

/**
 * Fixes where each new group starts. A new sink takes up what the `retired` ones had not sent, so that correcting an
 * endpoint loses nothing.
 */
export async function createGroups(
  log: Log,
  plan: readonly GroupPlan[],
  retired: readonly GroupCheckpoint[] = [],
): Promise<void> {
  const isSink = ({ group }: { group: string }): boolean => group.startsWith(SINK_PREFIX);
  for (const planned of plan) {
    const { topic, group, from } = planned;
    // Read first, so that whatever the group goes on to write lies beyond these.
    const scoresEnds = await log.bounds(Topic.scores);
    const runsEnds = await log.bounds(Topic.runs);
    const checkpoints = (await log.bounds(topic)).map(({ start, end }, partition): Checkpoint => {
      const unsent = retired.filter(
        (old) => isSink(planned) && isSink(old) && old.topic === topic && old.partition === partition,
      );
      const offset = from === 'earliest' ? start : Math.min(end, ...unsent.map((old) => old.offset));
      const keep: Checkpoint['keep'] = {};
      if (group === ASSEMBLE_GROUP) Object.assign(keep, { [topic]: offset, [Topic.runs]: runsEnds[partition]?.end });
      if (group.startsWith(EVALUATOR_PREFIX)) keep[Topic.scores] = scoresEnds[partition]?.end;
      if (group.startsWith(SESSIONS_PREFIX))
        Object.assign(keep, { [topic]: offset, [Topic.runs]: runsEnds[partition]?.start });
      return { offset, keep, counts: {} };
    });
    await log.createGroup(topic, group, checkpoints);
  }
}
