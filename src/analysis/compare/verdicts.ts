// Decides each score, and says why in words.
import { percent, whole } from '../../core/figures.js';
import { meanIn } from '../../statistics/intervals.js';
import {
  type Difference,
  differenceOf,
  growthNeeded,
  mirrored,
  type Observations,
} from '../../statistics/sequential.js';
import type { Evidence } from './observations.js';
import { type ComparedScore, eachSide, type Pair, type ScoreName, SIDES } from './shapes.js';
import { missingOf } from './unscored.js';

export interface Setting {
  values: Pair<string>;
  margin: number;
  isShared: boolean;
  /** Those of B that the evidence stands for. */
  runs: number;
}

type Gaps = Pair<[cause: string, weight: number][]>;

const NO_SIDE = { mean: null, scored: 0, unscored: 1 };
const ROUNDING = 1e-6;

/** A score of which nothing can be said. It keeps the comparison from passing. */
export function withoutEvidence({ group, name, subject, source }: ScoreName, reason: string): ComparedScore {
  const figures = { difference: null, interval: null, moreRuns: null, lowerIsBetter: false };
  return { name, group, subject, source, verdict: 'undecided', ...figures, a: NO_SIDE, b: NO_SIDE, reason };
}

function gapsOf(score: Evidence): Gaps {
  const missing = missingOf(eachSide((side) => score[side].coverage));
  return eachSide((side) => {
    const { sums, gaps } = score[side];
    const seen = [...gaps.values()].reduce((total, weight) => total + weight, sums.w) || 1;
    const absent = missing[side].map(([cause, ratio]): Gaps['a'][number] => [cause, ratio * seen]);
    return [...gaps, ...absent].filter(([, weight]) => weight > ROUNDING).sort((x, y) => y[1] - x[1]);
  });
}

function causesIn(gaps: Gaps['a']): string {
  return gaps
    .map(([cause]) => cause)
    .slice(0, 3)
    .join(', ');
}

function whyNothing(score: Evidence, gaps: Gaps, values: Pair<string>): string {
  if (score.isIncomparable) {
    return 'The two sides were scored by different rubrics, which are never compared. Score both with one, using "aaa score --export".';
  }
  const empty = SIDES.filter((side) => score[side].sums.w === 0);
  const causes = causesIn([...new Map(empty.flatMap((side) => gaps[side]))]);
  return `No run of ${empty.map((side) => values[side]).join(' or ')} has a value${causes && ` (${causes})`}.`;
}

const figure = (change: number): number => Number(Math.abs(change).toPrecision(2));

function roughly(count: number): number {
  return Math.max(10, Number(Math.ceil(count).toPrecision(2)));
}

/** `whose` is the side, or both, of which it needs more runs. */
function whyOf(found: Difference, row: ComparedScore, gaps: Gaps, { margin, values }: Setting, whose: string): string {
  const [fall, fell] = row.lowerIsBetter ? ['rise', 'rose'] : ['fall', 'fell'];
  const [low, high] = found.interval;
  if (found.verdict === 'worse')
    return `It ${fell} by about ${figure(found.difference)}, and by at least ${figure(high)}.`;
  if (found.verdict === 'no_worse') {
    if (high < 0) return `It ${fell}, but by less than the margin of ${margin}.`;
    return low > 0 ? 'It got better.' : `A ${fall} of ${margin} is ruled out.`;
  }
  const unscored = SIDES.filter((side) => row[side].unscored > (low > -margin ? 0 : margin / 4))
    .map((side) => `${percent(row[side].unscored)} of ${values[side]} (${causesIn(gaps[side])})`)
    .join(' and ');
  const sentences = [
    unscored && `A ${fall} could hide in what went unscored: ${unscored}.`,
    row.moreRuns && `It needs about ${whole(row.moreRuns)} more runs of ${whose}.`,
  ];
  return (
    sentences.filter(Boolean).join(' ') || 'It is too close to call, even with many more runs. Try a wider margin.'
  );
}

export function decide(scores: readonly Evidence[], setting: Setting): ComparedScore[] {
  const hasBoth = ({ a, b }: Evidence): boolean => a.sums.w > 0 && b.sums.w > 0;
  const question = { margin: setting.margin, among: scores.filter(hasBoth).length };
  return scores.map((score) => {
    const { lowerIsBetter } = score;
    const gaps = gapsOf(score);
    const unscored = eachSide((side) => gaps[side].reduce((total, [, weight]) => total + weight, 0));
    const row: ComparedScore = {
      ...withoutEvidence(score, ''),
      lowerIsBetter,
      ...eachSide((side) => {
        const { sums, scored } = score[side];
        return sums.w > 0
          ? { mean: meanIn(sums), scored, unscored: unscored[side] / (unscored[side] + sums.w) }
          : NO_SIDE;
      }),
    };
    if (!hasBoth(score)) return { ...row, reason: whyNothing(score, gaps, setting.values) };

    const { a, b } = eachSide((side): Observations => {
      const { sums } = score[side];
      // Side by side they are sampled alike, so one may not yet have had a verdict as heavy as the other's.
      const heaviest = setting.isShared ? Math.max(score.a.sums.heaviest, score.b.sums.heaviest) : sums.heaviest;
      return { ...(lowerIsBetter ? mirrored(sums) : sums), heaviest, unscored: unscored[side] };
    });
    const found = differenceOf(a, b, question);
    const [low, high] = found.interval;
    const isOpen = found.verdict === 'undecided';
    // Where A no longer runs, only B can be expected to grow.
    const alone = isOpen && !setting.isShared ? growthNeeded(a, b, question, false) : null;
    const growth = alone ?? (isOpen ? growthNeeded(a, b, question) : null);
    const whose =
      alone || setting.isShared ? setting.values.b : `${setting.values.b}, and more of ${setting.values.a} too`;
    row.verdict = found.verdict;
    row.difference = lowerIsBetter ? 0 - found.difference : found.difference;
    row.interval = lowerIsBetter ? [-high, -low] : found.interval;
    row.moreRuns = growth && roughly((growth - 1) * setting.runs);
    return { ...row, reason: whyOf(found, row, gaps, setting, whose) };
  });
}
