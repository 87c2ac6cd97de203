import { unlessAborted } from '../../core/abort.js';
import { systemClock } from '../../core/clock.js';
import { clickHouseOf } from '../../store/open.js';
import type { Guard } from '../access/guard.js';
import { backlogsOf } from '../backlogs.js';
import type { Pipeline } from '../pipeline.js';
import type { Reloader } from '../reload.js';
import { type Entry, SetAsideIndex } from '../set-aside/waiting.js';
import { diskUseOf } from './disk.js';
import { probeOf } from './health.js';
import { pipelineStatus } from './pipeline-status.js';
import { HighWater, pipelineFamilies, processFamilies, stagesOf } from './series.js';
import type { LogStatus, ProcessStatus, ServerStatus } from './server-status.js';

/** Within the ten seconds that Prometheus gives a scrape. */
const LOG_TIMEOUT_MS = 6000;
const SET_ASIDE_TIMEOUT_MS = 2000;

/** What a server says about itself: to a probe, at /api/status and at /metrics. */
export class StatusBoard {
  readonly #highWater = new HighWater();
  readonly #setAside: SetAsideIndex;
  /** A process that only reads, or has nothing to write, would not notice an outage by itself. */
  readonly #storeProblem = probeOf(async () => {
    const options = clickHouseOf(this.pipeline.settings.config);
    if (options) await (await import('../../store/clickhouse/check.js')).checkClickHouse(options);
  }, 'ClickHouse does not answer.');

  constructor(
    private readonly pipeline: Pipeline,
    private readonly guard: Pick<Guard, 'deniedSenders'>,
    private readonly reloads?: Pick<Reloader, 'last'>,
  ) {
    this.#setAside = new SetAsideIndex(pipeline.backend.log);
  }

  /** Anyone may ask, so the names of groups and sinks are left out. */
  async failingParts(): Promise<string[]> {
    const parts = Object.keys(await this.pipeline.health.problems());
    return [...new Set(parts.map((part) => part.replace(/[: ].*/s, '')))];
  }

  async status(): Promise<ServerStatus> {
    const [status, storeProblem] = await Promise.all([this.#ofLog(), this.#storeProblem()]);
    // Until a long topic has been read, the checkpoints' counts stand, which are never too low.
    const waiting = await within(SET_ASIDE_TIMEOUT_MS, (signal) => this.#setAside.waitingIfFew(signal));
    if (waiting) countSetAside(status, waiting);
    return { ...status, ...(await this.#ofProcess()), storeProblem: storeProblem ?? undefined };
  }

  /** While the log cannot be read, its series are left out and the process's own still show. */
  async metrics(pipelineName: string): Promise<string> {
    const { exposition } = await import('./metrics.js');
    const [own, shared] = await Promise.all([this.#ofProcess(), within(LOG_TIMEOUT_MS, () => this.#ofLog())]);
    const families = shared ? pipelineFamilies(shared) : [];
    if (shared) this.#highWater.raise(families);
    return exposition([...processFamilies(own, shared?.groups), ...families], { pipeline: pipelineName });
  }

  async #ofProcess(): Promise<ProcessStatus> {
    const { health, ingest, intake } = this.pipeline;
    return {
      problems: await health.problems(),
      disk: diskUseOf(this.pipeline.settings.dataFolder),
      reload: this.reloads?.last,
      ingest: { ...ingest.counts, refused: intake.refused, denied: this.guard.deniedSenders },
    };
  }

  /** Here `setAside` counts every record that ever was. */
  async #ofLog(): Promise<LogStatus> {
    const { backend, judgeProblems, settings } = this.pipeline;
    // Upstream first, so that no record slips between two readings.
    const sources = await backend.sources?.();
    const status = {
      sources,
      configurations: backend.configurations?.counts,
      ...(await pipelineStatus(backend.log, systemClock, backend.accounts)),
    };
    for (const { lag, setAside, lost } of Object.values(sources ?? {})) {
      status.lag += lag;
      status.setAside += setAside;
      status.lost += lost;
    }
    for (const [name, group] of Object.entries(status.groups))
      group.judgeProblem = judgeProblems.get(name) ?? undefined;
    for (const { group, scope, maxCost, maxCostPerDay } of settings.config.evaluators) {
      Object.assign(status.groups[group] ?? {}, { scope, maxCost, maxCostPerDay });
    }
    return { ...status, backlogs: backlogsOf(backend.folder?.log), setAsideTotal: status.setAside };
  }
}

/** Undefined if it fails or takes longer. */
function within<Result>(
  timeoutMs: number,
  read: (signal: AbortSignal) => Promise<Result>,
): Promise<Result | undefined> {
  const signal = AbortSignal.timeout(timeoutMs);
  return unlessAborted(read(signal), signal).catch(() => undefined);
}

function countSetAside(status: LogStatus, waiting: readonly Entry[]): void {
  const stages = new Map(stagesOf(status));
  for (const stage of stages.values()) stage.setAside = 0;
  for (const { group, topic } of waiting) {
    const stage = stages.get(group) ?? stages.get(`${group}:${topic}`);
    if (stage) stage.setAside++;
  }
  status.setAside = waiting.length;
}
