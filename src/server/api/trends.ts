import { grouped } from '../../core/grouped.js';
import { OTHER } from '../../core/labels.js';
import { totalOf, weightedMeanInterval, weightedSumsOf } from '../../statistics/intervals.js';
import type { StepOfVerdicts } from '../../store/store.js';
import type { CategoryShare, Estimate, Series, Steps, Trend } from './shapes.js';

/** More lines than this cannot be told apart in one chart. */
const MOST_SERIES = 6;
const MOST_TRENDS = 60;
const MOST_CATEGORIES = 50;
/** Sums from which verdicts were taken back are off by far less than this. */
const ROUNDING = 1e-9;

/** 1.9 comes before 1.10. */
export const inOrder = new Intl.Collator('en', { numeric: true }).compare;

type Rows = readonly StepOfVerdicts[];

function largestFirst(groups: Map<string, StepOfVerdicts[]>): StepOfVerdicts[][] {
  return Array.from(groups.values(), (rows) => ({ rows, size: totalOf(rows, 'count') }))
    .sort((a, b) => b.size - a.size)
    .map(({ rows }) => rows);
}

/** Half are the last to have appeared, since a new version has few verdicts and matters most. The rest are the largest. */
function shownOf(largest: StepOfVerdicts[][]): StepOfVerdicts[][] {
  const newest = largest
    .map((rows) => ({ rows, label: rows[0]?.label ?? '', since: Math.min(...rows.map(({ step }) => step)) }))
    .sort((a, b) => b.since - a.since || inOrder(b.label, a.label))
    .map(({ rows }) => rows);
  return [...new Set([...newest.slice(0, MOST_SERIES / 2), ...largest])].slice(0, MOST_SERIES);
}

/** Each day has a bound of its own, so a range can have more. */
function withFewCategories(rows: Rows): Rows {
  const named = grouped(
    rows.filter(({ category }) => category && category !== OTHER),
    ({ category }) => category,
  );
  const rare = new Set(largestFirst(named).slice(MOST_CATEGORIES).flat());
  return rows.map((row) => (rare.has(row) ? { ...row, category: OTHER } : row));
}

function sharesOf(rows: Rows): CategoryShare[] | undefined {
  const named = rows.filter(({ category }) => category);
  if (named.length === 0) return undefined;
  const all = totalOf(named, 'weight');
  return [...grouped(named, ({ category }) => category)]
    .map(([name, own]) => ({ name, count: totalOf(own, 'count'), share: totalOf(own, 'weight') / all }))
    .sort((a, b) => b.share - a.share || inOrder(a.name, b.name));
}

function estimateOf(rows: Rows): Estimate {
  const sums = weightedSumsOf(rows);
  const counts = { scored: totalOf(rows, 'count'), failed: totalOf(rows, 'failures') };
  const categories = sharesOf(rows);
  if (sums.w < ROUNDING) return { mean: null, interval: null, ...counts, categories };
  const mean = sums.wv / sums.w;
  return {
    mean: mean < ROUNDING ? 0 : mean > 1 - ROUNDING ? 1 : mean,
    interval: weightedMeanInterval(sums),
    ...counts,
    categories,
  };
}

function seriesOf(rows: Rows, { from, stepMs, count }: Steps): Series {
  const byStep = grouped(rows, ({ step }) => (step - from) / stepMs);
  const points = Array.from({ length: count }, (_, index) => byStep.get(index)).map((own) =>
    own ? estimateOf(own) : null,
  );
  return { label: rows[0]?.label || null, total: estimateOf(rows), points };
}

function trendOf(rows: Rows, steps: Steps): Trend {
  const { group, name, subject } = rows[0] as StepOfVerdicts;
  const scored = withFewCategories(
    rows.filter(({ status, w, category }) => status === 'scored' && (w > 0 || category)),
  );
  const unscored = rows.filter(({ status }) => status !== 'scored');
  const labelled = largestFirst(grouped(scored, ({ label }) => label));
  const versions = [...new Set(scored.map(({ metricVersion }) => metricVersion))];
  return {
    group,
    name,
    subject,
    total: scored.length > 0 ? estimateOf(scored) : null,
    verdicts: totalOf(rows, 'count'),
    lowerIsBetter: versions.length > 0 && scored.every(({ lowerIsBetter }) => lowerIsBetter),
    series: shownOf(labelled)
      .map((own) => seriesOf(own, steps))
      .sort((a, b) => (a.label && b.label ? inOrder(a.label, b.label) : a.label ? -1 : 1)),
    moreSeries: Math.max(0, labelled.length - MOST_SERIES),
    unscored: largestFirst(grouped(unscored, ({ status, code }) => `${status} ${code}`)).map((own) => {
      const { status, code } = own[0] as StepOfVerdicts;
      return { status, code, count: totalOf(own, 'count') };
    }),
    sampled: scored.some(({ weight, count }) => weight > count * (1 + ROUNDING)),
    redefined: versions.length > 1,
  };
}

/** The scores with the most verdicts, by group and name, and how many more there are. */
export function trendsOf(rows: Rows, steps: Steps): { trends: Trend[]; moreTrends: number } {
  // A label for another score is no score of its own.
  const judged = new Set(rows.flatMap(({ name, source }) => (source === 'reviewer' ? [] : name)));
  const own = rows.filter(({ name, source }) => source !== 'reviewer' || !judged.has(name));
  const all = largestFirst(grouped(own, ({ group, name, subject }) => `${group}\n${name}\n${subject}`));
  const trends = all.slice(0, MOST_TRENDS).map((each) => trendOf(each, steps));
  trends.sort((a, b) => inOrder(a.group, b.group) || inOrder(a.name, b.name));
  return { trends, moreTrends: all.length - trends.length };
}
