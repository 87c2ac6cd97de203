// The entry of the thread that runs every stage but ingest, so that none of them delays an acknowledgement.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Config, EvaluatorConfig } from '../config/schema.js';
import { systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import { connect } from '../core/threads.js';
import { erasable } from '../erasure/store-erasure.js';
import { SpendCap } from '../llm/spend.js';
import {
  ALERTS_PLAN,
  ASSEMBLE_GROUP,
  evaluatorGroup,
  evaluatorPlan,
  PICKS_PREFIX,
  SESSIONS_PREFIX,
  SINK_PREFIX,
} from '../log/groups.js';
import { remoteLog } from '../log/remote.js';
import { loadsCode } from '../metrics/registry.js';
import { fingerprint } from '../metrics/version.js';
import { evaluateStage } from '../pipeline/evaluate.js';
import { exportStages } from '../pipeline/export.js';
import { feedbackStageOf } from '../pipeline/feedback.js';
import { picksStage } from '../pipeline/picks.js';
import type { Stage } from '../pipeline/stage.js';
import { storeStages } from '../pipeline/store.js';
import { datasetRedactorOf } from '../scoring/configured.js';
import { IsolatedScorer } from '../scoring/isolated-scorer.js';
import { FolderAccounts } from '../scoring/spend/folder-accounts.js';
import { sinkEntriesOf, sinksOf } from '../sinks/registry.js';
import { hasStore, logIdOf, openStore } from '../store/open.js';
import type { Store } from '../store/store.js';
import { assemblyOf } from './memory.js';
import { retain } from './retain.js';
import type { Role } from './roles.js';
import type { StageHost, StageThread, StageThreadData } from './stages.js';
import { type Unit, Units } from './units.js';

/** How long a reload waits for work in flight. What takes longer is done again. */
const WIND_DOWN_MS = 5000;
/** How long a stop waits for stages that a silent ClickHouse holds up. What they had in hand is read again. */
const STORE_GRACE_MS = 2000;
const STORE_PACE_MS = 500;

const { isOnKafka, roles, dataFolder, logPort, partitions } = workerData as StageThreadData;
const units = new Units();
const accounts = dataFolder === null || isOnKafka ? undefined : new FolderAccounts(dataFolder);
/** By group. What has been spent under `maxCost` outlasts a reload. */
const caps = new Map<string, SpendCap>();
let store: Store | undefined;
let isStoreRemote = false;
let ownUrl = '';

const warn = (message: string): void => void host.warn.asEvent(message);

/** What may suit one machine and not another, such as `concurrency` or the path of a module, is left out. */
function fingerprintOf(config: Config, evaluator: EvaluatorConfig, versions: string[]): string {
  const { sample, always, where, tenant, maxCostPerDay, scope, steps, idle } = evaluator;
  const subjects = scope === 'run' ? [] : [scope, steps, idle];
  const redaction = { ...config.redaction, module: config.redaction.module !== undefined };
  return fingerprint([versions.toSorted(), sample, always, where, tenant, maxCostPerDay, redaction, ...subjects]);
}

function capOf({ group, maxCost }: EvaluatorConfig): SpendCap | undefined {
  if (maxCost === undefined) return undefined;
  const cap = caps.get(group) ?? new SpendCap(maxCost);
  cap.maxCost = maxCost;
  caps.set(group, cap);
  return cap;
}

function evaluatorUnit(config: Config, evaluator: EvaluatorConfig): Unit {
  const { group } = evaluator;
  return {
    name: evaluatorGroup(group),
    settings: [evaluator, config.models, config.redaction],
    readsFiles: evaluator.metrics.some(loadsCode) || config.redaction.module !== undefined,
    async open(own) {
      // Until it takes over, the group's problems are its predecessor's.
      let isInCharge = false;
      const onHealth = (problem: string | null): unknown =>
        isInCharge && host.onHealth.asEvent(`metrics:${group}`, problem);
      const onJudgeProblem = (problem: string | null): unknown =>
        isInCharge && host.onJudgeProblem.asEvent(group, problem);
      const scorer = new IsolatedScorer(config, evaluator, warn, onJudgeProblem, onHealth);
      own(scorer);
      own({ close: () => onHealth(null) });
      await scorer.start();
      const print = fingerprintOf(config, evaluator, scorer.versions);
      return {
        stages: [evaluateStage({ ...evaluator, scorer, accounts, cap: () => capOf(evaluator) })],
        fingerprints: Object.fromEntries(evaluatorPlan(evaluator).map((planned) => [planned.group, print])),
        async task() {
          isInCharge = true;
        },
        windDown: () => scorer.windDown(WIND_DOWN_MS),
      };
    },
  };
}

function sessionsUnit(config: Config, evaluator: EvaluatorConfig): Unit {
  const options = assemblyOf(config, partitions, dataFolder !== null);
  return {
    name: SESSIONS_PREFIX + evaluator.group,
    settings: [evaluator, options],
    open: async () => ({ stages: (await import('../pipeline/sessions.js')).sessionStages(evaluator, options) }),
  };
}

function alertsUnit(config: Config, store: Store): Unit {
  const evaluators = config.evaluators.map(({ group, scope, idle }) => ({ group, scope, idle }));
  return {
    name: ALERTS_PLAN.group,
    settings: [config.alerts, evaluators, config.redaction, config.ui.url],
    readsFiles: config.redaction.module !== undefined,
    async open() {
      const { alertsStage } = await import('../analysis/alerts/stage.js');
      const redactor = await datasetRedactorOf(config);
      return {
        stages: [
          alertsStage({ rules: config.alerts, store, evaluators, redactor, url: () => config.ui.url ?? ownUrl }),
        ],
      };
    },
  };
}

/** A batch that is cut short is replayed from the last snapshot, which the next mapping might read as other runs. */
function finishingItsBatch(stage: Stage): Stage {
  return {
    ...stage,
    open(context, claim) {
      const later = new AbortController();
      const abort = (): void => later.abort(claim.signal.reason);
      claim.signal.addEventListener('abort', () => setTimeout(abort, WIND_DOWN_MS).unref(), { once: true });
      return stage.open(context, { ...claim, signal: later.signal });
    },
  };
}

const UNITS_OF: Record<Role, (config: Config) => Unit[] | Promise<Unit[]>> = {
  ingest: () => [],
  async assemble(config) {
    const { assembleStage } = await import('../pipeline/assemble.js');
    const options = assemblyOf(config, partitions, dataFolder !== null);
    const fingerprints = { [ASSEMBLE_GROUP]: fingerprint({ ...options, maxOpenBytes: 0 }) };
    const stages = [finishingItsBatch(assembleStage(options))];
    return [{ name: 'assemble', settings: options, open: () => ({ stages, fingerprints }) }];
  },
  async store(config) {
    if (!hasStore({ config, dataFolder })) {
      if (config.alerts.length === 0) return [];
      const message = 'Alerts read the stored runs, and --memory stores none. Leave out --memory, or the alerts.';
      throw new AaaError('invalid_config', { message });
    }
    // Its place cannot change, so it is opened once.
    const logId = config.store.clickhouse && (isOnKafka ? `kafka:${config.kafka.prefix}` : logIdOf(dataFolder));
    store ??= await openStore(config, { data: dataFolder, writes: true, log: logId, paceMs: STORE_PACE_MS });
    isStoreRemote = config.store.clickhouse !== undefined;
    const opened = store;
    return [
      { name: 'store', settings: null, open: () => ({ stages: storeStages(opened) }) },
      {
        name: 'feedback',
        settings: [
          config.redaction,
          config.assembly.quietMs,
          config.retention,
          config.evaluators.map(({ group }) => group),
        ],
        readsFiles: config.redaction.module !== undefined,
        open: async () => ({ stages: [await feedbackStageOf(config, opened)] }),
      },
      ...config.evaluators.flatMap(({ group, onFeedback }): Unit | [] => {
        if (!onFeedback) return [];
        const stages = [picksStage(opened, { group, onFeedback })];
        return { name: PICKS_PREFIX + group, settings: onFeedback, open: () => ({ stages }) };
      }),
      ...(config.alerts.length > 0 ? [alertsUnit(config, opened)] : []),
      {
        name: 'retention',
        settings: config.retention,
        open: () => ({
          task: (context, signal) =>
            retain(
              opened,
              { retention: config.retention, dataFolder, inSteps: config.store.clickhouse !== undefined },
              context,
              signal,
            ),
        }),
      },
    ];
  },
  evaluate: (config) =>
    config.evaluators.flatMap((evaluator) => [
      evaluatorUnit(config, evaluator),
      ...(evaluator.scope === 'session' ? [sessionsUnit(config, evaluator)] : []),
    ]),
  export(config) {
    const entries = sinkEntriesOf(config);
    return sinksOf(config).map((sink, index) => ({
      name: SINK_PREFIX + sink.name,
      settings: entries[index],
      readsFiles: entries[index]?.otlp?.caFile !== undefined,
      async open(own) {
        own(sink);
        await sink.open?.();
        return { stages: exportStages([sink]) };
      },
    }));
  },
};

const host = connect<StageHost>(parentPort as MessagePort, {
  load: async (config) => units.load((await Promise.all(roles.map((role) => UNITS_OF[role](config)))).flat()),
  pause: (groups) => units.pause(groups),
  discard: () => units.discard(),
  run(url = ownUrl): Promise<void> {
    ownUrl = url;
    // On Kafka each read and checkpoint is a request, and there is one for each partition.
    const tempo = isOnKafka ? { paceMs: 50, commitEveryMs: 1000 } : { paceMs: 25, commitEveryMs: 200 };
    return units.run({ log, clock: systemClock, warn, onHealth: host.onHealth.asEvent, ...tempo });
  },
  search: async (requests) => (store ? erasable(store).search(requests) : {}),
  erasedUpTo: async () => (store ? erasable(store).erasedUpTo() : 0),
  erase: async (job) => (store ? erasable(store).erase(job) : 0),
  async stop() {
    const giveUp = setTimeout(() => isStoreRemote && store?.close(), STORE_GRACE_MS);
    await units.close().finally(() => clearTimeout(giveUp));
    accounts?.close();
    await store?.close();
  },
} satisfies StageThread);
const log = remoteLog(logPort, partitions);
