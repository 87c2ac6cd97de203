// Workers that share a stage each do a part of its work, so they must be set up alike. Each tells Kafka a hash of how it is.
import { unlessAborted } from '../../core/abort.js';
import { sleep } from '../../core/clock.js';
import { grouped } from '../../core/grouped.js';
import type { Peer } from '../../log/kafka/member.js';
import type { StageContext } from '../../pipeline/stage.js';

const LOOK_EVERY_MS = 10_000;
/** Most rolling updates are over by then. */
const WARN_AFTER_MS = 2 * 60_000;

/** The workers of a stage, or null while that is not known. */
export type PeersOf = () => Promise<Peer[] | null>;

/** Counts the configurations that each stage runs under, and warns once of a difference that lasts. */
export class ConfigurationWatch {
  /** By stage. */
  readonly counts: Record<string, number> = {};
  /** For the stages that have several, when to warn. */
  readonly #warnAt = new Map<string, number>();

  constructor(
    private readonly stages: ReadonlyMap<string, PeersOf>,
    private readonly context: Pick<StageContext, 'clock' | 'warn'>,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await sleep(this.context.clock, LOOK_EVERY_MS, signal)) {
      for (const stage of Object.keys(this.counts)) if (!this.stages.has(stage)) delete this.counts[stage];
      // An outage is reported by those who need the broker.
      await unlessAborted(Promise.allSettled([...this.stages].map(([stage, of]) => this.#look(stage, of))), signal);
    }
  }

  async #look(stage: string, peersOf: PeersOf): Promise<void> {
    const peers = await peersOf();
    if (peers === null) return;
    const { clock, warn } = this.context;
    const camps = grouped(peers, ({ fingerprint }) => fingerprint);
    this.counts[stage] = camps.size;
    if (camps.size <= 1) return void this.#warnAt.delete(stage);

    const warnAt = this.#warnAt.get(stage) ?? clock.now() + WARN_AFTER_MS;
    this.#warnAt.set(stage, clock.now() < warnAt ? warnAt : Number.POSITIVE_INFINITY);
    if (clock.now() < warnAt) return;
    const hosts = [...camps.values()].map((camp) => camp.map(({ host }) => host).join(', '));
    warn(
      `The workers of ${stage} have ${camps.size} configurations (${hosts.join(' against ')}), so a run's verdicts ` +
        'depend on which worker gets it. Unless an update is under way, give them all the same aaa.yaml and modules.',
    );
  }
}
