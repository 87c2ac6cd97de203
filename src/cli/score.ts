import pLimit from 'p-limit';
import { pMapIterable } from 'p-map';
import { systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import type { Run } from '../core/run.js';
import { configFileOf, loadConfig } from '../pipeline/config/load.js';
import { scoringOf } from '../pipeline/config/scoring.js';
import { sinksOf } from '../pipeline/config/sinks.js';
import { headerOf } from '../pipeline/records.js';
import { flatScore, type ScoreRecord, scoresOf, scoresRecordOf } from '../pipeline/scoring/score-record.js';
import { scoreForExport } from '../pipeline/scoring/scorer.js';
import { leftOut } from '../pipeline/scoring/selection.js';
import { endingOf, VERDICT_ENDINGS } from '../pipeline/scoring/tally.js';
import { SinkWriter } from '../pipeline/sinks/writer.js';
import { describeRunTitle, describeVerdict } from './describe.js';
import { counted, note, print, printJson } from './output.js';
import { runSourceOf, type SourceFlags } from './run-source.js';

interface ScoreFlags extends SourceFlags {
  all?: boolean;
  export?: boolean;
  minPassRate?: number;
}

export async function scoreCommand(files: string[], flags: ScoreFlags): Promise<number> {
  const config = await loadConfig(configFileOf(flags.config));
  if (config.evaluators.length === 0)
    throw new AaaError('invalid_config', { message: 'There are no evaluators. Add one.' });
  if (flags.export && config.sinks.length === 0) {
    throw new AaaError('invalid_config', {
      message: '--export needs a sink. Add one under "sinks" in the configuration.',
    });
  }
  const groups = await Promise.all(
    config.evaluators.map(async (evaluator) => ({
      ...evaluator,
      sample: flags.all ? 1 : evaluator.sample,
      scoring: await scoringOf(config, evaluator),
      limit: pLimit(evaluator.concurrency),
    })),
  );
  const source = await runSourceOf(files, flags, config);
  const sinks = await SinkWriter.open(flags.export ? sinksOf(config) : [], { clock: systemClock, warn: note });

  async function score(run: Run): Promise<{ run: Run; scores: ScoreRecord[] }> {
    // A suite's runs are left out of stored traffic, but not out of a file that was handed to us.
    const selected = groups.filter((group) => !leftOut(source.isTraffic ? run : { ...run, isEval: false }, group));
    const records = selected.map(async ({ group, scoring, limit }) =>
      scoresOf(scoresRecordOf(headerOf(run), group, await limit(scoreForExport, run, scoring))),
    );
    return { run, scores: (await Promise.all(records)).flat() };
  }

  const tally = { seen: 0, scored: 0, passed: 0 };
  const verdicts = new Map(VERDICT_ENDINGS.map((ending) => [ending, 0]));
  const concurrency = Math.max(...groups.map((group) => group.concurrency));
  for await (const { run, scores } of pMapIterable(source.runs, score, { concurrency })) {
    tally.seen++;
    if (scores.length === 0) continue;
    const endings = scores.map(endingOf);
    tally.scored++;
    if (endings.includes('passed') && endings.every((ending) => ending === 'passed' || ending === 'measured'))
      tally.passed++;
    for (const ending of endings) verdicts.set(ending, (verdicts.get(ending) ?? 0) + 1);
    if (flags.json) for (const each of scores) await printJson(flatScore(each));
    else await print([describeRunTitle(run), ...scores.map(describeVerdict)].join('\n'));
    await sinks.write(scores);
  }
  await sinks.close();
  source.close();

  const endings = [...verdicts].filter(([, count]) => count > 0).map(([ending, count]) => `${count} ${ending}`);
  note(
    `Scored ${tally.scored} of ${counted(tally.seen, 'run')}${endings.length > 0 ? `. Verdicts: ${endings.join(', ')}` : ''}.`,
  );
  return flags.minPassRate === undefined ? 0 : gate(tally, flags.minPassRate);
}

/** As in a suite, a skip or an error is not a pass. */
function gate({ scored, passed }: { scored: number; passed: number }, minPassRate: number): number {
  if (scored === 0) {
    throw new AaaError('nothing_scored', {
      message: 'No run was scored, so the gate cannot pass. Check the files and filters.',
    });
  }
  note(`${passed} of ${counted(scored, 'run')} passed every metric. The gate asks for ${minPassRate * 100}%.`);
  return passed / scored >= minPassRate ? 0 : 1;
}
