import { createHash } from 'node:crypto';
import { type Clock, systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import { checked } from '../core/options.js';
import { Dataset } from '../datasets/dataset.js';
import { Budget } from '../engine/budget.js';
import { Engine } from '../engine/engine.js';
import type { Models } from '../llm/models.js';
import { diskCache } from '../llm/reply-cache.js';
import { SpendCap } from '../llm/spend.js';
import { checkPriced } from '../metrics/judges/judge-metric.js';
import type { Judging, Metric } from '../metrics/metric.js';
import { withDistinctNames } from '../metrics/names.js';
import { fingerprint, versionOf } from '../metrics/version.js';
import type { Mapping } from '../traces/dialects/mapping/schema.js';
import { type CasesToRun, casesToRun } from './case-metrics.js';
import { EvalReport } from './report.js';
import { titleOf } from './reports/results.js';
import { toJson } from './result.js';
import { watchBusyLoops } from './running/busy-loop.js';
import { type Entry, isUnfinished, Journal, readJournal, type SuiteHashes } from './running/journal.js';
import { catchStrayErrors, guardExit } from './running/process-guard.js';
import { showProgress } from './running/progress.js';
import { Runner } from './running/runner.js';
import { withoutGroups } from './scopes.js';
import { runOptions, type SuiteOptions, type SuiteRunOptions, suiteOptions } from './suite-options.js';
import { defaultExtract } from './targets/answer.js';
import { hasRecording } from './targets/replay.js';
import type { Target, TargetSettings } from './targets/target.js';
import { targetOf } from './targets/target-of.js';

const DEFAULT_JUDGE_CACHE = '.aaa/judges';

function refuseUnchecked({ cases }: Dataset): void {
  const unchecked = cases.filter(({ metrics }) => !metrics);
  if (cases.length > 0 && unchecked.length === 0) return;
  const where = unchecked.length < cases.length ? ` in the case "${unchecked[0]?.id}"` : '';
  const message = `EvalSuite: metrics: the list is empty, so nothing would be checked${where}.`;
  throw new AaaError('invalid_options', { message });
}

/** Runs a dataset through a target and scores each run. It holds no state, so it can be run again. */
export class EvalSuite<Input = Record<string, unknown>, Output = unknown> {
  readonly name: string;
  /** The name of its target, if `targets` has just one, as it does in each of `variants`. */
  readonly variant: string | undefined;
  /** A suite for each of `targets`, in their order. With one target, it is this suite alone. */
  readonly variants: readonly EvalSuite<Input, Output>[];
  readonly dataset: Dataset;
  readonly metrics: readonly Metric[];
  readonly concurrency: number;
  readonly repeats: number;
  readonly timeoutMs: number;
  /** As they were given. */
  readonly options: Readonly<SuiteOptions<Input, Output>>;
  readonly #target: Target;
  readonly #budget: Budget | undefined;
  readonly #models: Models | undefined;
  readonly #mapping: Mapping | undefined;
  #casesToRun: Promise<CasesToRun> | undefined;

  constructor(options: SuiteOptions<Input, Output>) {
    const { name, concurrency, repeats, timeoutMs, models, mapping } = checked(suiteOptions, options, 'EvalSuite');
    this.options = { ...options };
    this.dataset = options.dataset instanceof Dataset ? options.dataset : new Dataset(options.dataset);
    this.name = name ?? this.dataset.name;
    this.metrics = withDistinctNames(withoutGroups(options.metrics ?? []));
    this.#models = models;
    this.#mapping = mapping;
    if (this.metrics.length === 0) refuseUnchecked(this.dataset);
    if (options.maxCost !== undefined) checkPriced(this.metrics);
    [this.concurrency, this.repeats, this.timeoutMs] = [concurrency, repeats, timeoutMs];
    const named = Object.entries(options.targets ?? {});
    this.variant = named.length === 1 ? named[0]?.[0] : undefined;
    this.variants = named.length > 1 ? named.map(([variant, target]) => this.#variantOf(variant, target)) : [this];
    this.#target = targetOf(options.target ?? named[0]?.[1], options.replay ?? this.dataset.cases.some(hasRecording));
    if (!options.makeInput) this.#target.checkCases?.(this.dataset.cases);
    this.#budget = options.budget === undefined ? undefined : new Budget(options.budget);
    if (this.#budget && !this.#target.enforcesBudget) {
      const message = 'Only an agent of the engine can be held to a budget. Use timeoutMs, or the budgeted() metric.';
      throw new AaaError('invalid_options', { message });
    }
  }

  /** The same suite with some options changed. */
  with(changes: Partial<SuiteOptions<Input, Output>>): EvalSuite<Input, Output> {
    const replaced = (changes.target ?? changes.targets) && { target: undefined, targets: undefined };
    return new EvalSuite({ ...this.options, dataset: this.dataset, ...replaced, ...changes });
  }

  /** Makes the cases' own metrics, and rejects if one cannot be used. `run` begins with this. */
  async prepare({ triesTarget = false } = {}): Promise<void> {
    await this.#prepared();
    if (triesTarget) await this.#target.tryOpening?.();
  }

  /** Resolves however the cases end. It rejects only when the suite cannot start. */
  async run(given: Engine | SuiteRunOptions = {}): Promise<EvalReport> {
    const options = given instanceof Engine ? { engine: given } : given;
    checked(runOptions, options, 'run()');
    if (this.variants.length > 1) {
      const message = `"${this.name}" has several targets, and each gives a report. Run each of suite.variants.`;
      throw new AaaError('invalid_options', { message });
    }
    const { name, variant: target, dataset, metrics, repeats, concurrency, timeoutMs } = this;
    const { signal, onResult, keepRuns = true, clock = systemClock, engine = this.options.engine } = options;
    if (dataset.length === 0) {
      throw new AaaError('no_cases', { message: `"${name}" has no cases. Check its dataset and any filter on it.` });
    }
    const planned = dataset.length * repeats;
    const toRun = await this.#prepared();
    const { journal, earlier } = this.#openJournal(options, planned, toRun);
    const { makeInput, tenant } = this.options;
    const plan = { ...toRun, repeats, concurrency, timeoutMs, metrics, makeInput, mapping: this.#mapping };
    const runner = new Runner({ ...plan, judging: this.#judging(clock), keepRuns, clock, journal, onResult }, earlier);

    const cleanUps = [guardExit(`the suite "${name}"`), catchStrayErrors(runner.addError), watchBusyLoops()];
    if (options.progress ?? process.stderr.isTTY)
      cleanUps.push(showProgress(titleOf({ name, target }), runner.progress));
    if (signal?.aborted) runner.stop();
    signal?.addEventListener('abort', runner.stop);
    try {
      await runner.run(this.#target, { extract: this.#extractor(), engine, budget: this.#budget, tenant, clock });
    } finally {
      signal?.removeEventListener('abort', runner.stop);
      journal?.close();
      for (const cleanUp of cleanUps) cleanUp();
    }
    return new EvalReport({ name, target, results: runner.results, planned, errors: runner.errors });
  }

  /** The cap is divided, since under a common one the first variants would leave the last without a judge. */
  #variantOf(name: string, target: NonNullable<SuiteOptions<Input, Output>['target']>): EvalSuite<Input, Output> {
    const { maxCost, targets = {} } = this.options;
    try {
      return this.with({ targets: { [name]: target }, maxCost: maxCost && maxCost / Object.keys(targets).length });
    } catch (cause) {
      if (!(cause instanceof AaaError)) throw cause;
      throw new AaaError(cause.code, { message: `The target "${name}" cannot be used. ${cause.message}`, cause });
    }
  }

  async #prepared(): Promise<CasesToRun> {
    this.#casesToRun ??= casesToRun(this.dataset.cases, this.metrics, this.#models);
    const toRun = await this.#casesToRun;
    if (this.options.maxCost !== undefined) for (const metrics of toRun.ownMetrics.values()) checkPriced(metrics);
    return toRun;
  }

  #openJournal(options: SuiteRunOptions, planned: number, toRun: CasesToRun): { journal?: Journal; earlier: Entry[] } {
    const { journal: path, resume, revision } = options;
    if (path === undefined) {
      if (!resume) return { earlier: [] };
      throw new AaaError('invalid_options', { message: 'run(): resume needs the journal to resume from.' });
    }
    const plan = { suite: this.#hashes(toRun, revision), planned };
    // The verdict of a run that finished says nothing of the agent as it is now.
    const isResumed = resume === 'even-finished' || (resume && isUnfinished(path, planned));
    const earlier = isResumed ? readJournal(path, plan) : [];
    return { journal: new Journal(path, plan, earlier), earlier };
  }

  #judging(clock: Clock): Judging {
    const { maxCost, judgeCache = DEFAULT_JUDGE_CACHE } = this.options;
    const limits = maxCost === undefined ? [] : [new SpendCap(maxCost)];
    return { limits, cache: judgeCache === false ? undefined : diskCache(judgeCache), clock };
  }

  #extractor(): TargetSettings['extract'] {
    const { extract } = this.options;
    if (!extract) return defaultExtract;
    return (output) => {
      const answer = extract(output as Output);
      return typeof answer === 'string' ? answer : Promise.resolve(answer).then(defaultExtract);
    };
  }

  #hashes({ cases: all, ownMetrics }: CasesToRun, revision: string | undefined): SuiteHashes {
    const { repeats, timeoutMs } = this;
    const { tenant, extract, makeInput } = this.options;
    const cases = createHash('sha256');
    for (let at = 0; at < all.length; at += 1000) cases.update(toJson(all.slice(at, at + 1000)));
    const own = Array.from(ownMetrics, ([{ id }, metrics]) => [id, metrics.map(versionOf)]);
    return {
      cases: cases.digest('hex'),
      metrics: fingerprint([...this.metrics.map(versionOf), ...own]),
      target: fingerprint(this.#target.identity),
      options: fingerprint([
        repeats,
        timeoutMs,
        { ...this.#budget },
        tenant,
        extract,
        makeInput,
        ...(this.#mapping ? [this.#mapping] : []),
      ]),
      code: revision ?? '',
    };
  }
}
