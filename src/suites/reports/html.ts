// One file that holds the results as JSON, and the script and styles that show them.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { grouped } from '../../core/grouped.js';
import { someOf } from '../../core/wording.js';
import { type CaseResult, inputText, reasonsOf, toJson } from '../result.js';
import type { Checked, Gate } from './gate.js';
import type { Overview, SuiteResults } from './results.js';
import type { Trajectories } from './trajectories.js';
import type { VariantTable } from './variants.js';
import { extrasOf, type Fact, failureGroups, labelOf, worseningOf } from './wording.js';

const MOVES = ['broke', 'fixed', 'added'] as const;

export type ShownResult = Omit<CaseResult, 'case' | 'spans'>;

export interface ShownCase {
  id: string;
  label: string;
  input: string;
  expected: unknown;
  tags: readonly string[];
  reason: string | null;
  /** Of a case that broke, only on the runs that failed, and of one that was fixed, on those that passed. */
  moved: (typeof MOVES)[number] | 'worse' | null;
  current: ShownResult;
  baseline: ShownResult | null;
}

export interface ShownSuite extends Omit<Gate, 'undecidable' | 'worse'> {
  overview: Overview;
  caseCount: number;
  /** How many cases got worse on a score that regressed, without breaking. */
  worseCount: number;
  failureKinds: string[];
  extras: Fact[];
  cases: ShownCase[];
  withoutTrajectory: number;
}

export interface ShownReport {
  writtenAt: number;
  tables: readonly VariantTable[];
  suites: ShownSuite[];
}

export interface PageSuite extends Checked {
  baseline: SuiteResults | undefined;
  trajectories: Trajectories;
}

function shownResult({ case: _case, spans: _spans, ...shown }: CaseResult): ShownResult {
  return shown;
}

/** Failures first, and of each kind those that changed, with the largest losses on top. */
function* casesOf({ report, gate, baseline, trajectories }: PageSuite): Generator<ShownCase> {
  const moves = new Map(MOVES.flatMap((move) => (gate.comparison?.[move] ?? []).map((id) => [id, move] as const)));
  const worse = grouped(gate.worse, ({ id }) => id);
  const places = new Map(Array.from(worse.keys(), (id, place) => [id, place]));
  const moveOf = ({ passed, case: { id } }: CaseResult): ShownCase['moved'] => {
    const move = moves.get(id) ?? null;
    if (worse.has(id)) return 'worse';
    return move === (passed ? 'broke' : 'fixed') ? null : move;
  };
  const rankOf = (result: CaseResult): number => {
    const move = moveOf(result);
    if (move === 'worse') return places.get(result.case.id) as number;
    return move === 'broke' ? -1 : places.size + Number(move !== 'fixed');
  };
  for (const result of report.results.toSorted(
    (a, b) => Number(a.passed) - Number(b.passed) || rankOf(a) - rankOf(b),
  )) {
    const { id, input, expected, tags } = result.case;
    const earlier = baseline?.cases.get(id);
    const before = earlier?.find(({ repeat }) => repeat === result.repeat) ?? earlier?.[0];
    yield {
      id,
      label: labelOf(result, report),
      input: inputText(input),
      expected,
      tags,
      reason: reasonsOf(result)[0] ?? worse.get(id)?.map(worseningOf).join('; ') ?? null,
      moved: moveOf(result),
      current: { ...shownResult(result), run: trajectories.get(result.runId) },
      baseline: before ? shownResult(before) : null,
    };
  }
}

function headOf({ report, gate, trajectories }: PageSuite): Omit<ShownSuite, 'cases'> {
  const { undecidable: _, worse, ...verdict } = gate;
  const removed = gate.comparison?.removed ?? [];
  return {
    ...verdict,
    overview: report.overview(),
    caseCount: report.cases.size,
    worseCount: new Set(worse.map(({ id }) => id)).size,
    failureKinds: failureGroups(report).map(([title]) => title),
    extras: removed.length > 0 ? [...extrasOf(report), ['removed', someOf(removed)]] : extrasOf(report),
    withoutTrajectory: report.results.filter(({ runId }) => runId !== null && !trajectories.has(runId)).length,
  };
}

export function shownSuiteOf(suite: PageSuite): ShownSuite {
  return { ...headOf(suite), cases: [...casesOf(suite)] };
}

/** Without a "<", no text can end the element that holds it. */
function embedded(value: unknown): string {
  return toJson(value).replaceAll('<', '\\u003c');
}

/** A `ShownReport` as JSON. Suites that failed come first. */
function* dataOf(all: readonly PageSuite[], tables: readonly VariantTable[]): Generator<string> {
  yield `{"writtenAt":${Date.now()},"tables":${embedded(tables)},"suites":[`;
  for (const [index, suite] of all.toSorted((a, b) => Number(a.gate.ok) - Number(b.gate.ok)).entries()) {
    yield `${index > 0 ? ',' : ''}${embedded(headOf(suite)).slice(0, -1)},"cases":[`;
    let separator = '';
    for (const shown of casesOf(suite)) {
      yield separator + embedded(shown);
      separator = ',';
    }
    yield ']}';
  }
  yield ']}';
}

/** In pieces, so that a large page is never in memory. */
export function* htmlOf(all: readonly PageSuite[], tables: readonly VariantTable[] = []): Generator<string> {
  const built = (name: string): string => readFileSync(new URL(`./ui/${name}`, import.meta.url), 'utf8');
  const [script, style] = [built('report.js'), built('report.css')];
  const only = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;
  const policy =
    `default-src 'none'; script-src ${only(script)}; style-src ${only(style)}; img-src data:; ` +
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";
  yield `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>aaa-eval</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(built('icon.svg'))}">
<style>${style}</style>
<script type="application/json" id="report">`;
  yield* dataOf(all, tables);
  yield `</script>
<script type="module">${script}</script>
</head>
<body><noscript>This report needs JavaScript. For one that does not, run aaa eval with --markdown.</noscript></body>
</html>
`;
}
