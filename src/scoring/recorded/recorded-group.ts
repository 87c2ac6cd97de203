import pLimit, { type LimitFunction } from 'p-limit';
import type { EvaluatorConfig } from '../../config/schema.js';
import { batched } from '../../core/batched.js';
import type { Clock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import { grouped } from '../../core/grouped.js';
import { facetOf, headerOf, type Run, type RunHeader } from '../../core/run.js';
import { isWeakSkip, type RecordedVerdict, type ScoresRecord, scoresRecordOf } from '../../core/score-record.js';
import { stepsOf } from '../../core/steps.js';
import type { Verdict } from '../../core/verdict.js';
import type { ReplyCache } from '../../llm/call-scope.js';
import { MODEL_MISCONFIGURED, MODEL_UNAVAILABLE, sumIfKnown } from '../../llm/meter.js';
import { SPEND_CAP, SpendCap } from '../../llm/spend.js';
import { gapInSteps } from '../../metrics/evidence.js';
import type { Judging, Metric } from '../../metrics/metric.js';
import { versionOf } from '../../metrics/version.js';
import type { KeptVerdict } from '../../store/session-source.js';
import type { Arrived, Store } from '../../store/store.js';
import { JudgeWatch } from '../judge-watch.js';
import { type Scoring, scoreForExport } from '../scorer.js';
import { type Choice, chanceOf, choiceOf, fitOf, mismatchOf, type Selection } from '../selection.js';
import type { Accounts } from '../spend/accounts.js';
import { SpendLedger } from '../spend/ledger.js';
import { WHY_WITHDRAWN, withdrawalsOf } from '../withdrawals.js';
import { type Found, plainVerdict, StoredVerdicts } from './stored-verdicts.js';
import type { Recorded } from './subjects.js';

/** How long a command waits for a judge that is rate-limited, or that worked and has stopped. */
const PATIENCE_MS = 10 * 60_000;

export interface RecordedSetup {
  clock: Clock;
  warn(message: string): void;
  /** Where the day's spend is kept. */
  accounts: Accounts;
  /** Where new verdicts go, and whether they also go into its outbox. Without it nothing is stored. */
  recording?: { store: Store; toOutbox: boolean };
  /** For the whole command, in place of the group's own caps. */
  cap?: SpendCap;
  cache?: ReplyCache;
}

export interface Estimate {
  verdicts: number;
  /** USD. Null when a model has no known price. */
  likely: number | null;
  worst: number | null;
}

export interface GroupResult {
  record: ScoresRecord;
  /** The verdicts that were not in the store. */
  fresh: Verdict[];
}

/** Such a verdict says nothing about the run, so it is neither stored nor sent. */
export function isJudgeDown({ code }: Verdict): boolean {
  return code === MODEL_UNAVAILABLE || code === MODEL_MISCONFIGURED;
}

/** Metrics that are scored together, or one of whose verdicts the store has some or all. */
interface Part {
  metrics: Metric[];
  standing: KeptVerdict[];
  paid: Verdict[];
  /** What is still to be scored: all, nothing, or these steps. */
  rest: boolean | string[];
}

/** One subject, as this group sees it. */
interface Task {
  run: Run;
  stored: StoredVerdicts;
  chance: number;
}

function isSameResult(a: Verdict, b: Verdict): boolean {
  const fields = ['name', 'version', 'status', 'code', 'value', 'passed', 'reason', 'picked'] as const;
  return fields.every((field) => a[field] === b[field]) && (a.category ?? null) === (b.category ?? null);
}

/** Whether it has a value that the group turns away. One that it lacks may have been erased, or not yet recorded. */
function isRuledOut(run: RunHeader, { where = {}, tenant }: Selection): boolean {
  const known = Object.entries(where).filter(([field]) => facetOf(run, field) !== null);
  const selection = { where: Object.fromEntries(known), tenant: run.tenant === null ? undefined : tenant };
  return mismatchOf(run, selection) !== undefined;
}

/** An evaluator group at work on recorded runs. */
export class RecordedGroup {
  readonly judges: readonly Metric[];
  readonly #limit: LimitFunction;
  readonly #judging: Judging;
  readonly #ledger: SpendLedger;
  /** From then on the runs that a narrower sample left out stay unjudged, so the others still stand for them. */
  #isCapReached = false;
  readonly #store = batched<Arrived<ScoresRecord>>(async (scores) => {
    await this.setup.recording?.store.add({ scores, toOutbox: this.setup.recording.toOutbox });
  });

  constructor(
    readonly evaluator: EvaluatorConfig,
    readonly scoring: Scoring,
    private readonly setup: RecordedSetup,
  ) {
    const { group, concurrency, timeout, maxCost } = evaluator;
    this.judges = scoring.metrics.filter(({ models }) => models);
    this.#limit = pLimit(concurrency);
    const cap = setup.cap ?? (maxCost === undefined ? undefined : new SpendCap(maxCost));
    const maxCostPerDay = setup.cap ? undefined : evaluator.maxCostPerDay;
    this.#ledger = new SpendLedger({ ...setup, group, maxCostPerDay });
    const watch = new JudgeWatch(group, setup);
    let hasAnswered = false;
    this.#judging = {
      limits: [...(cap ? [cap] : []), ...this.#ledger.limits],
      clock: setup.clock,
      timeoutMs: timeout,
      cache: setup.cache,
      onTrouble(trouble, model) {
        hasAnswered ||= !trouble;
        watch.onTrouble(trouble, model);
      },
      waitsOut: ({ kind }) =>
        watch.failingForMs < PATIENCE_MS && (kind === 'rate_limit' || (kind === 'outage' && hasAnswered)),
    };
  }

  /** Undefined if the group's scope is another. */
  choiceOf({ run, key, headers }: Recorded): Choice | undefined {
    const { evaluator } = this;
    if ((evaluator.scope === 'session') !== (run.session !== undefined)) return undefined;
    const fits = headers.map((header) => fitOf(header, evaluator));
    return choiceOf(key, fits, evaluator);
  }

  /** Whether the run may have steps for this group that it does not show. */
  mayMissSteps(run: Run): boolean {
    const { steps } = this.scoring;
    return steps !== undefined && gapInSteps(run, steps) !== null;
  }

  /** Adds what judging this subject would cost. No call is made. */
  async estimate(run: Run, found: Found | undefined, total: Estimate): Promise<void> {
    const rehearse = (likely: number | null, worst: number | null): never => {
      total.verdicts++;
      total.likely = sumIfKnown(total.likely, likely);
      total.worst = sumIfKnown(total.worst, worst);
      throw new AaaError('rehearsal', { message: 'This was only an estimate.' });
    };
    const task = this.#taskOf(run, found, 1);
    for (const part of this.#parts(task, this.judges))
      await this.#scoreRest(run, part, { rehearse, cache: this.setup.cache });
  }

  /** `found` is what the store held on the run or the session. */
  score(run: Run, found?: Found, chance = chanceOf(run, this.evaluator)): Promise<GroupResult> {
    return this.#limit(async () => {
      const task = this.#taskOf(run, found, chance);
      const { stored } = task;
      const scoredAt = stored.timeAfter(this.setup.clock.now());
      const [all, fresh]: [Omit<RecordedVerdict, 'id'>[], Verdict[]] = [[], []];
      for (const part of this.#parts(task, this.scoring.metrics)) {
        for (const each of part.standing) {
          const own = this.#isCapReached && each.chance < chance ? { chance: each.chance } : {};
          all.push({ ...plainVerdict(each), ...own, replaces: stored.at(each.step).countOf(each.name) - 1 });
        }
        if (part.standing.length > 0 && !this.#isCapReached) await this.#raiseChance(task, part.standing);
        const given = await this.#scoreRest(task.run, part, this.#judging);
        fresh.push(...given);
        this.#isCapReached ||= given.some(({ code }) => code === SPEND_CAP);
        this.#ledger.record(given);
        const verdicts = this.#numbered([...part.paid, ...given], stored);
        all.push(...verdicts);
        await this.#keep(task, this.#newsIn(verdicts, stored), scoredAt);
      }
      await this.#keep(task, this.#numbered(this.#withdrawals(all, task), stored), scoredAt);
      return { record: this.#recordOf(task, all, scoredAt), fresh };
    });
  }

  /** Takes back what its metrics said of a subject that its filters now rule out, and resolves to how many verdicts. */
  async withdraw({ run, found, headers }: Recorded): Promise<number> {
    if (!this.setup.recording || !headers.every((header) => isRuledOut(header, this.evaluator))) return 0;
    const task = this.#taskOf(run, found, 1);
    const current = [...new Set(this.scoring.metrics.flatMap((metric) => task.stored.currentOf(metric)))];
    const verdicts = this.#numbered(withdrawalsOf(current, [], WHY_WITHDRAWN.ruledOut), task.stored);
    await this.#keep(task, verdicts, task.stored.timeAfter(this.setup.clock.now()));
    return verdicts.length;
  }

  /** Resolves once what its judges cost is in the accounts. */
  close(): Promise<void> {
    return this.#ledger.flush();
  }

  #taskOf(run: Run, found: Found | undefined, chance: number): Task {
    const stored = StoredVerdicts.of(run, this.evaluator, found);
    const revision = run.session ? stored.sessionRevision : 1;
    return { run: revision > 1 ? { ...run, revision } : run, stored, chance };
  }

  /** The metrics in order, in parts that end at each judge, so that what was paid for is stored at once. */
  #parts({ run, stored }: Task, metrics: readonly Metric[]): Part[] {
    const { steps } = this.scoring;
    const ids = steps && !stored.isEmpty ? stepsOf(run, steps).map(({ id }) => id) : [];
    const isRecording = this.setup.recording !== undefined;
    const parts: Part[] = [];
    let open: Part | undefined;
    for (const metric of metrics) {
      const part = this.#partOf(metric, stored, ids);
      if (open && part.rest === true) open.metrics.push(metric);
      else parts.push(part);
      open = part.rest === true && !(isRecording && metric.models) ? parts.at(-1) : undefined;
    }
    // The same list each time lets `scoreRun` keep its plan.
    if (parts.length === 1) (parts[0] as Part).metrics = metrics as Metric[];
    return parts;
  }

  /** What the store has of one metric's verdicts, on each of these steps or else on the whole subject. */
  #partOf(metric: Metric, stored: StoredVerdicts, steps: readonly string[]): Part {
    const part: Part = { metrics: [metric], standing: [], paid: [], rest: true };
    // A trial that records nothing reuses only what costs money.
    if (stored.isEmpty || !(this.setup.recording || metric.models)) return part;
    const lacks = (step?: string): boolean => {
      const standing = stored.at(step).standingOf(metric);
      const paid = metric.models && !standing ? stored.at(step).paidOf(metric) : undefined;
      part.standing.push(...(standing ?? []));
      part.paid.push(...(paid ?? []));
      return !standing && !paid;
    };
    if (!this.scoring.steps) return { ...part, rest: lacks() };
    const rest = steps.filter(lacks);
    return { ...part, rest: rest.length === steps.length || (rest.length > 0 && rest) };
  }

  async #scoreRest(run: Run, { metrics, rest }: Part, judging: Judging): Promise<Verdict[]> {
    if (!rest) return [];
    const steps = rest === true ? this.scoring.steps : { ...this.scoring.steps, ids: rest };
    return scoreForExport(run, { ...this.scoring, metrics, steps, judging });
  }

  /** Sinks tell a verdict from those before it by their number. */
  #numbered(verdicts: readonly Verdict[], stored: StoredVerdicts): Omit<RecordedVerdict, 'id'>[] {
    return verdicts.map((verdict) => {
      const replaces = stored.at(verdict.step).countOf(verdict.name);
      return replaces > 0 ? { ...verdict, replaces } : verdict;
    });
  }

  /** Leaves out what says nothing about the subject, and an error that has come out as it did before. */
  #newsIn<Given extends Verdict>(verdicts: readonly Given[], stored: StoredVerdicts): Given[] {
    if (!this.setup.recording) return [];
    return this.scoring.metrics.flatMap((metric) =>
      [...verdictsOf(metric, verdicts)].flatMap(([step, own]) => {
        const current = stored
          .at(step)
          .currentOf(metric)
          .filter((verdict) => stored.isUpToDate(verdict));
        if (own.some(isJudgeDown) || (own.every(isWeakSkip) && current.length > 0)) return [];
        return own.every((verdict) => !verdict.cost && current.some((each) => isSameResult(each, verdict))) ? [] : own;
      }),
    );
  }

  /** For the current verdicts of these metrics under names, or on steps, that they no longer give. */
  #withdrawals(all: readonly Verdict[], { run, stored }: Task): Verdict[] {
    if (!this.setup.recording || stored.isEmpty || run.erased) return [];
    const outdated = this.scoring.metrics.flatMap((metric) => {
      const given = verdictsOf(metric, all);
      return stored.currentOf(metric).filter(({ step }) => {
        const own = given.get(step);
        return own ? !own.some(isJudgeDown) && !own.every(isWeakSkip) : this.scoring.steps !== undefined;
      });
    });
    return withdrawalsOf([...new Set(outdated)], all, WHY_WITHDRAWN.notGiven);
  }

  /** A wider sample includes a narrower one. */
  async #raiseChance(task: Task, standing: readonly KeptVerdict[]): Promise<void> {
    const lower = standing.filter(({ chance }) => chance < task.chance);
    await Promise.all(lower.map((verdict) => this.#keep(task, [plainVerdict(verdict)], verdict.scoredAt)));
  }

  async #keep(task: Task, verdicts: readonly Verdict[], scoredAt: number): Promise<void> {
    if (!this.setup.recording || verdicts.length === 0) return;
    await this.#store({ ...this.#recordOf(task, verdicts, scoredAt), arrivedAt: this.setup.clock.now() });
  }

  #recordOf({ run, chance }: Task, verdicts: readonly Verdict[], scoredAt: number): ScoresRecord {
    const { group, scope: subject } = this.evaluator;
    return scoresRecordOf(headerOf(run), group, verdicts, { chance, scoredAt, subject });
  }
}

/** By their step. */
function verdictsOf<Given extends Verdict>(
  metric: Metric,
  verdicts: readonly Given[],
): Map<string | undefined, Given[]> {
  const own = verdicts.filter(({ version }) => version === versionOf(metric));
  return grouped(own, ({ step }) => step);
}
