import { setMaxListeners } from 'node:events';
import type { Clock } from '../core/clock.js';
import { type RunHeader, revisionOf } from '../core/run.js';
import { type ScoresRecord, scoresRecordOf } from '../core/score-record.js';
import type { Subject, Verdict } from '../core/verdict.js';
import { capReached, type SpendLimit } from '../llm/spend.js';
import { RunReplies } from './run-replies.js';
import type { Scorer, ScoringScope } from './scorer.js';
import { isSampled, mayBeSampled, type Selection } from './selection.js';
import type { Pacer } from './spend/pacer.js';
import type { Job, Subjects } from './subjects.js';
import { isWithdrawal, WHY_WITHDRAWN, withdrawalsOf } from './withdrawals.js';

interface Setup {
  evaluator: Selection & { group: string; scorer: Scorer; scope?: Subject };
  subjects: Subjects;
  limits: readonly SpendLimit[];
  /** Only under a daily cap. */
  pacer?: Pacer;
  clock: Clock;
  signal: AbortSignal;
}

type Earlier = ScoresRecord | null | undefined;

interface Said {
  header: RunHeader;
  verdicts: Verdict[];
  pace?: number;
}

/** `unpaid` is for a run whose judges are not to be asked. Its other metrics go on. */
type Calls = Record<'paid' | 'unpaid', ScoringScope> & { stop: AbortController };

const NO_BUDGET: SpendLimit = { reserve: (usd) => Promise.reject(capReached('maxCostPerDay', 0, usd)) };

const isJudged = ({ source }: Verdict): boolean => source === 'judge';

/** Decides what a group says about each revision of a run or a session, under one claim. */
export class GroupScorer {
  #calls: Calls;

  constructor(private readonly setup: Setup) {
    this.#calls = this.#newCalls();
    setup.signal.addEventListener('abort', () => this.#calls.stop.abort(setup.signal.reason));
  }

  /** Calls off the judges, and scores the runs that were under way again, from their records as they are now. */
  restart(): void {
    if (this.setup.signal.aborted) return;
    const { stop } = this.#calls;
    this.#calls = this.#newCalls();
    stop.abort();
  }

  /**
   * Null when there is nothing to say. `earlier` is the record of the revision before: null if there is none, and
   * undefined if it is not known whether there was one.
   */
  async recordOf(job: Job, earlier: Earlier): Promise<ScoresRecord | null> {
    const { evaluator, clock } = this.setup;
    const standing = earlier?.verdicts.filter((verdict) => !isWithdrawal(verdict));
    const replies = new RunReplies(earlier?.replies);
    const said = await (job.header.withdrawn || job.choice.leftOut
      ? this.#withdraw(job, earlier, standing)
      : this.#scoreAtPace(job, earlier, replies));
    if (!said) return null;
    const { header, verdicts: given, pace } = said;
    const verdicts = standing ? [...given, ...withdrawalsOf(standing, given, WHY_WITHDRAWN.notGiven)] : given;
    // The pace is recorded even so, for the next revision.
    if (verdicts.length === 0 && pace === undefined) return null;
    // A group that leaves a run out may have a sample of 0.
    const facts = { chance: job.choice.chance || 1, scoredAt: clock.now(), subject: evaluator.scope };
    const record = scoresRecordOf(header, evaluator.group, verdicts, facts);
    record.replies = replies.kept;
    record.pace = pace ?? earlier?.pace;
    return record;
  }

  /** What the judges say of a run that feedback asked for. `given` is what the group has said of that revision. */
  async pickedRecordOf(job: Job, given: Earlier): Promise<ScoresRecord | null> {
    if (given?.verdicts.some((verdict) => isJudged(verdict) && !isWithdrawal(verdict))) return null;
    const { evaluator, clock } = this.setup;
    const said = await this.#scoreAtPace(job, null, new RunReplies());
    const verdicts = said?.verdicts
      .filter(isJudged)
      .map(({ chance: _, ...rest }): Verdict => ({ ...rest, picked: true }));
    if (!said || !verdicts?.length) return null;
    return scoresRecordOf(said.header, evaluator.group, verdicts, { scoredAt: clock.now(), subject: evaluator.scope });
  }

  async #withdraw(job: Job, earlier: Earlier, standing: Verdict[] | undefined): Promise<Said | undefined> {
    const { evaluator, subjects } = this.setup;
    // Which steps it had is not known. The store ends their verdicts with the revision in any case.
    const mayHaveScored =
      revisionOf(job.header) > 1 && evaluator.scope !== 'step' && mayBeSampled(job.choice, evaluator);
    const names = standing ?? (earlier === undefined && mayHaveScored && evaluator.scorer.names);
    if (!names || names.length === 0) return undefined;
    const why = job.header.withdrawn ? (evaluator.scope === 'session' ? 'emptied' : 'absorbed') : 'leftOut';
    return subjects.withContent(job, earlier, async ({ header }) => ({
      header,
      verdicts: withdrawalsOf(names, [], WHY_WITHDRAWN[why]),
    }));
  }

  #scoreAtPace(job: Job, earlier: Earlier, replies: RunReplies): Promise<Said | undefined> {
    const { pacer, signal } = this.setup;
    if (!pacer) return this.#score(job, earlier, replies, 'paid');
    return pacer.inTurn(async () => {
      signal.throwIfAborted();
      const pace = earlier ? (earlier.pace ?? 1) : await pacer.shareFor(job.choice.isAlways);
      // Twelve digits, so that 0.05 times 0.2 reads as 0.01.
      const chance = Number((job.choice.chance * pace).toPrecision(12));
      const isAsked = pace === 1 || isSampled(job.choice.key, chance);
      const said = await this.#score(job, earlier, replies, isAsked ? 'paid' : 'unpaid');
      if (said && isAsked) pacer.record(said.verdicts, !earlier);
      if (!said || pace === 1) return said;
      // Even a verdict that needed no call follows the sample, or failed runs would count more than others.
      const verdicts = said.verdicts.flatMap((each) => (isJudged(each) ? (isAsked ? { ...each, chance } : []) : each));
      return { header: said.header, verdicts, pace };
    });
  }

  async #score(job: Job, earlier: Earlier, replies: RunReplies, kind: 'paid' | 'unpaid'): Promise<Said | undefined> {
    const { evaluator, subjects, signal } = this.setup;
    for (;;) {
      const scope = this.#calls[kind];
      try {
        const said = await subjects.withContent(job, earlier, async ({ header, json }) => ({
          header,
          verdicts: await evaluator.scorer.score(json, scope, replies),
        }));
        // Judges that were called off gave no verdict of their own.
        signal.throwIfAborted();
        if (!scope.signal.aborted || !said?.verdicts.some(({ code }) => code === 'cancelled')) return said;
      } catch (error) {
        if (signal.aborted || !scope.signal.aborted) throw error;
      }
    }
  }

  #newCalls(): Calls {
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    if (this.setup.signal.aborted) stop.abort(this.setup.signal.reason);
    const { signal } = stop;
    return { paid: { signal, limits: this.setup.limits }, unpaid: { signal, limits: [NO_BUDGET] }, stop };
  }
}
