// One file that holds the results as JSON, and the script and styles that show them.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { EvalReport, Overview } from '../report.js';
import { type CaseResult, inputText, reasonsOf, toJson } from '../result.js';
import type { Checked, Gate } from './gate.js';
import { extrasOf, type Fact, failureGroups, labelOf, someOf } from './wording.js';

/** Characters of JSON. Runs beyond it are given in outline, so that a browser can still open the file. */
const ROOM_FOR_TRAJECTORIES = 30_000_000;
const MOVES = ['broke', 'fixed', 'added'] as const;

export type ShownResult = Omit<CaseResult, 'case' | 'spans'>;

export interface ShownCase {
  label: string;
  input: string;
  expected: unknown;
  tags: readonly string[];
  reason: string | null;
  moved: (typeof MOVES)[number] | null;
  current: ShownResult;
  baseline: ShownResult | null;
}

export interface ShownSuite extends Omit<Gate, 'undecidable'> {
  overview: Overview;
  caseCount: number;
  failureKinds: string[];
  extras: Fact[];
  cases: ShownCase[];
  withoutTrajectory: number;
}

export interface ShownReport {
  writtenAt: number;
  suites: ShownSuite[];
}

function shownResult({ case: _case, spans: _spans, ...shown }: CaseResult): ShownResult {
  return shown;
}

/** Failures first, and before the others those that the baseline did not have. */
function casesOf({ report, gate }: Checked, baseline: EvalReport | undefined): ShownCase[] {
  const moves = new Map(MOVES.flatMap((move) => (gate.comparison?.[move] ?? []).map((id) => [id, move] as const)));
  const rankOf = ({ current, moved }: ShownCase): number =>
    2 * Number(current.passed) + Number(!moved || moved === 'added');
  return report.results
    .map((result): ShownCase => {
      const { id, input, expected, tags } = result.case;
      const earlier = baseline?.cases.get(id);
      const before = earlier?.find(({ repeat }) => repeat === result.repeat) ?? earlier?.[0];
      return {
        ...{ label: labelOf(result, report), input: inputText(input), expected, tags },
        reason: reasonsOf(result)[0] ?? null,
        moved: moves.get(id) ?? null,
        current: shownResult(result),
        baseline: before ? shownResult(before) : null,
      };
    })
    .sort((a, b) => rankOf(a) - rankOf(b));
}

function suiteOf(checked: Checked, baseline: EvalReport | undefined, room: number): ShownSuite {
  const { report, gate } = checked;
  const { undecidable: _, ...verdict } = gate;
  const cases = casesOf(checked, baseline);
  let [left, withoutTrajectory] = [room, 0];
  for (const { current } of cases) {
    if (current.run === null) continue;
    if (left > 0) left -= toJson(current.run).length;
    if (left > 0) continue;
    current.run = null;
    withoutTrajectory++;
  }
  const removed = gate.comparison?.removed ?? [];
  return {
    ...verdict,
    overview: report.overview(),
    caseCount: report.cases.size,
    failureKinds: failureGroups(report).map(([title]) => title),
    extras: removed.length > 0 ? [...extrasOf(report), ['removed', someOf(removed)]] : extrasOf(report),
    cases,
    withoutTrajectory,
  };
}

/** Suites that failed come first. */
export function htmlOf(all: readonly Checked[], baselineOf: (suite: string) => EvalReport | undefined): string {
  const suites = all
    .map((checked) => suiteOf(checked, baselineOf(checked.report.name), ROOM_FOR_TRAJECTORIES / all.length))
    .sort((a, b) => Number(a.ok) - Number(b.ok));
  // Without a "<", no text can end the element that holds it.
  const data = toJson({ writtenAt: Date.now(), suites } satisfies ShownReport).replaceAll('<', '\\u003c');
  const built = (name: string): string => readFileSync(new URL(`./ui/${name}`, import.meta.url), 'utf8');
  const [script, style] = [built('report.js'), built('report.css')];
  const only = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;
  const policy =
    `default-src 'none'; script-src ${only(script)}; style-src ${only(style)}; img-src data:; ` +
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>aaa-eval</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(built('icon.svg'))}">
<style>${style}</style>
<script type="application/json" id="report">${data}</script>
<script type="module">${script}</script>
</head>
<body><noscript>This report needs JavaScript. For one that does not, run aaa eval with --markdown.</noscript></body>
</html>
`;
}
