import { type Clock, sleep, systemClock } from '../../core/clock.js';
import type { Subject } from '../../core/verdict.js';
import {
  ALERTS_PLAN,
  ASSEMBLE_GROUP,
  EVALUATOR_PREFIX,
  FEEDBACK_GROUP,
  SESSIONS_PREFIX,
  SINK_PREFIX,
  STORE_GROUP,
  TURNS_PREFIX,
} from '../../log/groups.js';
import { groupKey, type Log, Topic } from '../../log/log.js';
import { Means, type ScoreSums, sumsIn } from '../../scoring/means.js';
import { type Accounts, dayOf } from '../../scoring/spend/accounts.js';
import { accountsOn } from '../../scoring/spend/log-accounts.js';
import { REPLACED, RUN_ENDINGS, type RunEnding, VERDICT_ENDINGS, type VerdictEnding } from '../../scoring/tally.js';
import type { AssemblyCounts } from '../../traces/assembly/output.js';

interface Backlog {
  /** Records still to be read. */
  lag: number;
  setAside: number;
  /** Records that Kafka's retention deleted before they were read. */
  lost: number;
}

type Endings = Record<'seen' | RunEnding, number> & { verdicts: Record<VerdictEnding, number> };

/** Its counts and means are of each run's newest revision. */
export type GroupStatus = Backlog &
  Endings & {
    /** What it scores. With `session` it counts sessions, and otherwise runs. */
    scope?: Subject;
    /** The sessions that wait to go idle. */
    openSessions?: number;
    /** What later revisions have taken out of those counts. */
    replaced: Endings;
    /** By score, estimated for all runs that the group's filters match. */
    means: Record<string, number>;
    /** The sums behind those means, from which the mean of any period follows. */
    scoreSums: ScoreSums[];
    /** USD, over all its verdicts. */
    judgeCost: number;
    /** USD, in this UTC day, by every server and command. */
    spentToday?: number;
    maxCostPerDay?: number;
    maxCost?: number;
    /** The share of its selected runs that were lately judged, so that `maxCostPerDay` lasts. Absent if all were. */
    pace?: number;
    /** Runs outside the sample that were judged because of their feedback. */
    picked: number;
    /** Verdicts skipped for a spend cap. */
    overCap: number;
    /** Present while this process's calls to a judge are failing. */
    judgeProblem?: string;
  };
export type SinkStatus = Backlog &
  Record<'exported' | 'rejected' | 'failures', number> & {
    /** Present while its last write has failed. */
    failing?: true;
  };

/** Read from the checkpoints, so it covers every process on the log and outlasts restarts. */
export interface PipelineStatus extends Backlog {
  assembly: Backlog & AssemblyCounts & { openTraces: number };
  store: Backlog & { runs: number; verdicts: number };
  /** Scores from outside. `waiting` counts those whose run has not come. */
  feedback: Backlog & { recorded: number; waiting: number };
  /** Only with alerts. `sent` and `unsent` count notices, and `failures` the attempts that a webhook did not take. */
  alerts?: Record<'firing' | 'sent' | 'unsent' | 'failures', number>;
  groups: Record<string, GroupStatus>;
  sinks: Record<string, SinkStatus>;
}

interface GroupTotals {
  topic: Topic;
  group: string;
  /** Its counts and its lag, over all partitions. */
  totals: Record<string, number>;
}

/** Checkpoints are read before the ends, so a lag of 0 everywhere means that nothing is in between stages. */
async function groupTotals(log: Log): Promise<GroupTotals[]> {
  const checkpoints = await log.checkpoints();
  const bounds = new Map(
    await Promise.all(
      [...new Set(checkpoints.map(({ topic }) => topic))].map(
        async (topic) => [topic, await log.bounds(topic)] as const,
      ),
    ),
  );
  const groups = new Map<string, GroupTotals>();
  for (const { topic, group, partition, offset, counts } of checkpoints) {
    const entry = groups.get(groupKey({ topic, group })) ?? { topic, group, totals: {} };
    groups.set(groupKey(entry), entry);
    const { start = 0, end = 0 } = bounds.get(topic)?.[partition] ?? {};
    const lag = Math.max(0, end - Math.max(start, offset)) + (counts.waiting ?? 0);
    for (const [name, count] of Object.entries({
      ...counts,
      lag,
      lost: (counts.lost ?? 0) + (counts.lostWaiting ?? 0),
    })) {
      entry.totals[name] = (entry.totals[name] ?? 0) + count;
    }
  }
  return [...groups.values()];
}

function sum<Name extends string>(
  groups: readonly GroupTotals[],
  names: readonly Name[],
  prefix = '',
): Record<Name, number> {
  const total = (name: string): number => groups.reduce((all, { totals }) => all + (totals[prefix + name] ?? 0), 0);
  return Object.fromEntries(names.map((name) => [name, total(name)])) as Record<Name, number>;
}

const BACKLOG = ['lag', 'setAside', 'lost'] as const;

function endingsOf(group: GroupTotals[]): Endings & { replaced: Endings } {
  const under = (prefix: string): Endings => ({
    ...sum(group, ['seen', ...RUN_ENDINGS], prefix),
    verdicts: sum(group, VERDICT_ENDINGS, `${prefix}verdicts.`),
  });
  const [standing, replaced] = [under(''), under(REPLACED)];
  for (const name of ['seen', ...RUN_ENDINGS] as const) standing[name] -= replaced[name];
  for (const name of VERDICT_ENDINGS) standing.verdicts[name] -= replaced.verdicts[name];
  return { ...standing, replaced };
}

export async function pipelineStatus(
  log: Log,
  clock: Clock = systemClock,
  accounts: Accounts = accountsOn(log),
): Promise<PipelineStatus> {
  const all = await groupTotals(log);
  const today = await accounts.of(dayOf(clock));
  const spentBy = (name: string): number =>
    today.reduce((total, { group, spent }) => total + (group === name ? spent : 0), 0);
  const paceOf = (name: string): number | undefined => {
    const own = today.filter(({ group, demand }) => group === name && demand > 0);
    const pace = own.sort((a, b) => b.at - a.at)[0]?.pace;
    return pace === 1 ? undefined : pace;
  };
  const named = (name: string): GroupTotals[] => all.filter(({ group }) => group === name);
  const stored = (topic: Topic): number =>
    sum(
      named(STORE_GROUP).filter((each) => each.topic === topic),
      ['stored'],
    ).stored;
  const under = <T>(prefix: string, describe: (group: GroupTotals[], name: string) => T): Record<string, T> =>
    Object.fromEntries(
      all
        .filter(({ group }) => group.startsWith(prefix))
        .map((each) => [each.group.slice(prefix.length), describe([each], each.group.slice(prefix.length))]),
    );
  return {
    ...sum(all, BACKLOG),
    assembly: sum(named(ASSEMBLE_GROUP), [
      'runs',
      'partialRuns',
      'revisions',
      'withdrawnRuns',
      'openTraces',
      'lateSpans',
      'duplicateSpans',
      ...BACKLOG,
    ]),
    store: { runs: stored(Topic.runs), verdicts: stored(Topic.scores), ...sum(named(STORE_GROUP), BACKLOG) },
    feedback: {
      ...sum(named(FEEDBACK_GROUP), ['recorded', ...BACKLOG]),
      waiting: sum(named(FEEDBACK_GROUP), ['unmatched']).unmatched,
    },
    alerts: named(ALERTS_PLAN.group).map((each) => sum([each], ['firing', 'sent', 'unsent', 'failures']))[0],
    groups: under(EVALUATOR_PREFIX, (group, name) => ({
      ...endingsOf(group),
      ...sum([...group, ...named(TURNS_PREFIX + name), ...named(SESSIONS_PREFIX + name)], BACKLOG),
      ...sum(group, ['judgeCost', 'overCap', 'picked']),
      ...(group[0]?.topic === Topic.sessions && sum(named(SESSIONS_PREFIX + name), ['openSessions'])),
      spentToday: spentBy(name) || undefined,
      pace: paceOf(name),
      means: new Means(group[0]?.totals).byName,
      scoreSums: sumsIn(group[0]?.totals),
    })),
    sinks: under(SINK_PREFIX, (group) => ({
      ...sum(group, ['exported', 'rejected', 'failures', ...BACKLOG]),
      ...(sum(group, ['failing']).failing > 0 && { failing: true as const }),
    })),
  };
}

const POLL_MS = 10;

/** Waits until the groups that `includes` names have read everything. False if they have not within `timeoutMs`. */
export async function caughtUp(
  { log, clock }: { log: Log; clock: Clock },
  timeoutMs: number,
  includes: (group: string) => boolean = () => true,
): Promise<boolean> {
  for (const deadline = clock.now() + timeoutMs; ; await sleep(clock, POLL_MS)) {
    if ((await groupTotals(log)).every(({ group, totals }) => !includes(group) || totals.lag === 0)) return true;
    if (clock.now() >= deadline) return false;
  }
}
