import { unlessAborted } from '../../core/abort.js';
import type { Verdict } from '../../core/verdict.js';
import { batched } from '../batched.js';
import { evaluatorGroup } from '../groups.js';
import { type LogRecord, type NewRecord, Topic } from '../log/log.js';
import { decodeRun, decodeScores, encodeJson, type RunRecord } from '../records.js';
import { scoresRecordOf } from '../scoring/score-record.js';
import type { Scorer } from '../scoring/scorer.js';
import { leftOut, type Selection } from '../scoring/selection.js';
import { countVerdicts, EVALUATOR_COUNTS } from '../scoring/tally.js';
import { eachWritten, endOf, restoredCounts, SetAside, type Stage } from './stage.js';

export interface Evaluator extends Selection {
  group: string;
  scorer: Scorer;
}

export function evaluateStage(evaluator: Evaluator): Stage {
  const stage = { topic: Topic.runs, group: evaluatorGroup(evaluator.group) };
  return {
    ...stage,
    async open(context, claim) {
      const counts = restoredCounts(claim, EVALUATOR_COUNTS);
      const setAside = new SetAside(context, stage, claim, counts);
      let scoresFrom = claim.restored?.checkpoint.keep[Topic.scores] ?? 0;
      const scoredBefore = new Map<string, Verdict[]>();
      await eachWritten(context, claim, { topic: Topic.scores, from: scoresFrom }, (value) => {
        const { group, run, verdicts } = decodeScores(value);
        if (group === evaluator.group) scoredBefore.set(run.id, verdicts);
      });
      // Each run is written as it finishes, so a crash repeats only the metric calls in flight.
      const write = batched<NewRecord>((records) => claim.append(Topic.scores, records));

      async function score({ header, json }: RunRecord): Promise<void> {
        const verdicts = await evaluator.scorer.score(json);
        await write({ key: header.traceId, value: encodeJson(scoresRecordOf(header, evaluator.group, verdicts)) });
        countVerdicts(counts, verdicts);
      }

      return {
        start: claim.restored?.checkpoint.offset ?? 0,
        async handle(records: LogRecord[]) {
          const scoring: Promise<void>[] = [];
          for (const run of setAside.readable(records, ({ value }) => decodeRun(value))) {
            const earlier = scoredBefore.get(run.header.id);
            const reason = earlier ? null : leftOut(run.header, evaluator);
            counts.seen++;
            scoredBefore.delete(run.header.id);
            if (earlier) countVerdicts(counts, earlier);
            else if (reason) counts[reason]++;
            else scoring.push(score(run));
          }
          if (!(await unlessAborted(Promise.all(scoring), claim.signal))) throw claim.signal.reason;
          await setAside.flush();
        },
        async progress() {
          if (scoredBefore.size === 0) scoresFrom = await endOf(context.log, Topic.scores, claim.partition);
          return { keep: { [Topic.scores]: scoresFrom }, counts };
        },
      };
    },
  };
}
