// Scores from outside that a command puts on the log itself, with no server to take them.
import type { Config } from '../config/schema.js';
import { createGroups } from '../log/groups.js';
import { feedbackStageOf } from '../pipeline/feedback.js';
import { runStage, type StageContext } from '../pipeline/stage.js';
import { storeStages } from '../pipeline/store.js';
import { feedsClickHouse, openStore } from '../store/open.js';
import { wasConfigured } from './backlogs.js';
import { caughtUp, type PipelineStatus, pipelineStatus } from './operations/pipeline-status.js';

const POLL_MS = 200;

/** Runs the stages of the store in a stopped server's folder until they have read all. Otherwise it says why not. */
export async function recordOffline(
  given: Pick<StageContext, 'log' | 'clock' | 'warn'>,
  folder: string,
  config: Config,
): Promise<Pick<PipelineStatus['feedback'], 'recorded' | 'waiting'> | string> {
  if (feedsClickHouse(folder)) return 'its runs are in ClickHouse';
  if (config.isDefault && wasConfigured(folder))
    return 'comments are scrubbed by its configuration, and --config names none';
  const { log } = given;
  const store = await openStore(undefined, { data: folder, writes: true });
  const stopping = new AbortController();
  const onHealth: StageContext['onHealth'] = (_, problem) => problem && stopping.abort();
  const context = { ...given, onHealth, paceMs: 0, commitEveryMs: 0 };
  let running: Promise<unknown> | undefined;
  try {
    const stages = [...storeStages(store), await feedbackStageOf(config, store, 0)];
    await createGroups(
      log,
      stages.map(({ topic, group }) => ({ topic, group, from: 'earliest' })),
    );
    const before = (await pipelineStatus(log)).feedback.recorded;
    const isRun = (group: string): boolean => stages.some((stage) => stage.group === group);
    running = Promise.all(stages.map((stage) => runStage(context, stage, stopping.signal)));
    while (!(await caughtUp(context, POLL_MS, isRun)))
      if (stopping.signal.aborted) return 'the store cannot take them now';
    const { recorded, waiting } = (await pipelineStatus(log)).feedback;
    return { recorded: recorded - before, waiting };
  } finally {
    stopping.abort();
    await running;
    await store.close();
  }
}
