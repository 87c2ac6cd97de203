import { grouped } from '../core/grouped.js';
import { type GroupPlan, STORE_GROUP, STORE_PREFIX } from '../log/groups.js';
import type { KafkaLog } from '../log/kafka/kafka-log.js';
import { type GroupCheckpoint, groupKey, type Log } from '../log/log.js';
import type { Fingerprints } from './units.js';

const REMEMBER_STATE_MS = 10_000;

type GroupState = Awaited<ReturnType<KafkaLog['groupState']>>;

/**
 * One process's view of a log that it shares with others, whose configuration may differ. Each store has a group of its
 * own, which its workers share, so that it gets every run, and a new volume fills up again. Groups that nobody runs any more are left out.
 */
export class SharedLog implements Log {
  readonly partitions: number;
  /** Set before any group is joined. */
  fingerprints: Fingerprints = {};
  /** The groups that sinks had before their addresses changed, by their present names. Set likewise. */
  movedSinks: ReadonlyMap<string, string> = new Map();
  readonly #states = new Map<string, { state: GroupState; reached: number; at: number }>();

  constructor(
    private readonly kafka: KafkaLog,
    public plan: readonly GroupPlan[],
    readonly storeId: string | null,
  ) {
    this.partitions = kafka.partitions;
  }

  readonly append: Log['append'] = (...args) => this.kafka.append(...args);
  readonly read: Log['read'] = (topic, partition, offset, waitMs) => this.kafka.read(topic, partition, offset, waitMs);
  readonly bounds: Log['bounds'] = (...args) => this.kafka.bounds(...args);
  readonly close: Log['close'] = () => this.kafka.close();
  readonly join: Log['join'] = (topic, group, work, signal) =>
    this.kafka.join(topic, this.#own(group), work, signal, this.fingerprints[group]);
  readonly createGroup: Log['createGroup'] = (topic, group, at) => this.kafka.createGroup(topic, this.#own(group), at);

  /** Of the stores, only one is shown: this process's, or else any that runs. */
  async checkpoints(): Promise<GroupCheckpoint[]> {
    const shown = await this.#select((state) => state === 'planned' || state === 'running');
    const isStore = ({ group }: GroupCheckpoint): boolean => group.startsWith(STORE_PREFIX);
    const store = this.storeId === null ? shown.find(isStore)?.group : this.#own(STORE_GROUP);
    const names = new Map(Array.from(this.movedSinks, ([name, group]) => [group, name]));
    return shown.flatMap((each) => {
      if (!isStore(each)) return [{ ...each, group: names.get(each.group) ?? each.group }];
      return each.group === store ? [{ ...each, group: STORE_GROUP }] : [];
    });
  }

  /** The groups that are not ours and that Kafka still knows, such as a sink whose endpoint is being corrected. */
  retired(): Promise<GroupCheckpoint[]> {
    return this.#select((state) => state === 'running' || state === 'empty');
  }

  #own(group: string): string {
    return group === STORE_GROUP ? STORE_PREFIX + this.storeId : (this.movedSinks.get(group) ?? group);
  }

  async #select(wanted: (state: GroupState | 'planned') => boolean): Promise<GroupCheckpoint[]> {
    const planned = new Set(this.plan.map(({ topic, group }) => groupKey({ topic, group: this.#own(group) })));
    const selected: GroupCheckpoint[] = [];
    for (const [key, checkpoints] of grouped(await this.kafka.checkpoints(), groupKey)) {
      if (wanted(planned.has(key) ? 'planned' : await this.#stateOf(checkpoints))) selected.push(...checkpoints);
    }
    return selected;
  }

  /** Takes the checkpoints of one group. One that stood still and has moved since is asked about again at once. */
  async #stateOf(checkpoints: GroupCheckpoint[]): Promise<GroupState> {
    const { topic, group } = checkpoints[0] as GroupCheckpoint;
    const reached = checkpoints.reduce((total, { offset }) => total + offset, 0);
    let known = this.#states.get(groupKey({ topic, group }));
    const hasWoken = known?.state !== 'running' && known?.reached !== reached;
    if (known === undefined || hasWoken || Date.now() - known.at > REMEMBER_STATE_MS) {
      known = { state: await this.kafka.groupState(topic, group), reached, at: Date.now() };
      this.#states.set(groupKey({ topic, group }), known);
    }
    return known.state;
  }
}
