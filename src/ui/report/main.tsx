import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { percent, range, shownChange, signed } from '../../core/figures.js';
import { grouped } from '../../core/grouped.js';
import type { ShownCase, ShownReport, ShownSuite } from '../../suites/reports/html.js';
import type { VariantTable } from '../../suites/reports/variants.js';
import { Badge, Facts, IntervalBar, Notice, Stat, Text, useFirst } from '../components/basics.js';
import { count, countOf, moment, score, UNKNOWN } from '../components/format.js';
import { render } from '../components/render.js';
import { TopBar } from '../components/top-bar.js';
import { CaseRow } from './case.js';
import { textsOf, useFilters, type Views } from './case-filters.js';
import { Variants } from './variants.js';

const VIEWS: Views<ShownCase> = {
  'All runs': () => true,
  Failed: ({ current }) => !current.passed,
  Passed: ({ current }) => current.passed,
};
const isChanged = ({ moved }: ShownCase): boolean => moved !== null;

function Figures({ suite: { overview, comparison } }: { suite: ShownSuite }): VNode {
  const passRate = { mean: overview.passRate, interval: overview.passRateInterval, skipped: null, errors: null };
  const own = new Map([
    [comparison?.differences[0]?.name ?? 'pass rate', passRate],
    ...Object.entries(overview.summary),
  ] as [string, typeof passRate][]);
  const differences = new Map(comparison?.differences.map((each) => [each.name, each]));
  return (
    <div class="card flush">
      <table class="figures">
        <thead>
          <tr>
            <th>Metric</th>
            <th class="number">Mean</th>
            {comparison && <th class="number">Baseline</th>}
            {comparison && <th>Paired change</th>}
            <th class="number">95% interval of the mean</th>
            <th class="scale" aria-label="From 0 to 1" />
            <th class="number">Skipped</th>
            <th class="number">Errors</th>
          </tr>
        </thead>
        <tbody>
          {[...new Set([...own.keys(), ...differences.keys()])].map((name) => {
            const figure = own.get(name);
            const {
              baseline = null,
              change = null,
              interval = null,
              lowerIsBetter = false,
            } = differences.get(name) ?? {};
            const shown = shownChange(change ?? 0);
            return (
              <tr key={name}>
                <td>{name}</td>
                <td class="number">{figure ? <b>{score(figure.mean)}</b> : UNKNOWN}</td>
                {comparison && <td class="number">{baseline === null ? UNKNOWN : score(baseline)}</td>}
                {comparison && (
                  <td class="number change">
                    <span class={shown ? (shown < 0 !== lowerIsBetter ? 'bad' : 'good') : 'muted'}>
                      {change === null ? UNKNOWN : signed(change)}
                    </span>{' '}
                    {interval && shown !== 0 && <small class="muted">({range(interval, signed)})</small>}
                  </td>
                )}
                <td class="number muted">{figure && range(figure.interval, score)}</td>
                <td class="scale">{figure && <IntervalBar {...figure} />}</td>
                <td class={figure?.skipped ? 'number warn' : 'number muted'}>{figure?.skipped}</td>
                <td class={figure?.errors ? 'number warn' : 'number muted'}>{figure?.errors}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

function Cases({ suite: { cases, caseCount, comparison, withoutTrajectory } }: { suite: ShownSuite }): VNode {
  const [matching, filters] = useFilters(cases, comparison ? { ...VIEWS, Changed: isChanged } : VIEWS, textsOf);
  const [shown, more] = useFirst(matching, 100);
  return (
    <>
      <div class="heading">
        <h2>{cases.length > caseCount ? `Runs of ${countOf(caseCount, 'case')}` : 'Cases'}</h2>
        <span class="muted">
          Failures come first.{' '}
          {withoutTrajectory > 0 && `To keep this file small, ${count(withoutTrajectory)} have only an outline.`}
        </span>
      </div>
      {filters}
      <div class={shown.length > 0 ? 'card flush' : 'card muted'}>
        {shown.map((each) => (
          <CaseRow
            key={each.label}
            shown={each}
            startsOpen={each === cases[0] && (!each.current.passed || each.moved === 'worse')}
          />
        ))}
        {shown.length === 0 && 'No run matches. Clear the search, or show all runs.'}
        {more}
      </div>
    </>
  );
}

function Results({ suite }: { suite: ShownSuite }): VNode {
  const { overview, comparison, cases, failureKinds, extras } = suite;
  const hasRepeats = cases.length > suite.caseCount;
  const failures = cases.filter(({ current }) => !current.passed).length;
  return (
    <>
      <div class="card stats">
        <Stat label="Pass rate" value={percent(overview.passRate)}>
          95% interval {range(overview.passRateInterval, (end) => percent(end, 0))}
        </Stat>
        <Stat label="Runs" value={count(overview.runs)}>
          {overview.complete ? `of ${countOf(suite.caseCount, 'case')}` : 'stopped before the end'}
        </Stat>
        <Stat
          label={hasRepeats ? 'Failed runs' : 'Failed'}
          value={count(failures)}
          tone={failures > 0 ? 'bad' : undefined}
        >
          {failureKinds.join(', ')}
          {hasRepeats && failures > 0 && `, in ${countOf(overview.failed.length, 'case')}`}
        </Stat>
        {comparison && (
          <Stat
            label="Since the baseline"
            value={`${hasRepeats ? countOf(comparison.broke.length, 'case') : count(comparison.broke.length)} broke`}
          >
            {suite.worseCount > 0 && `${count(suite.worseCount)} worse, `}
            {(['fixed', 'added', 'removed'] as const)
              .map((kind) => `${count(comparison[kind].length)} ${kind}`)
              .join(', ')}
          </Stat>
        )}
      </div>
      <Figures suite={suite} />
      {extras.length > 0 && (
        <div class="card">
          <Facts rows={extras} />
        </div>
      )}
      <Cases suite={suite} />
    </>
  );
}

function sentences(texts: string[]): VNode[] {
  return texts.map((text) => <Text key={text}>{text}</Text>);
}

function Findings({ suite }: { suite: ShownSuite }): VNode {
  const { overview, problems, notes } = suite;
  return (
    <>
      {problems.length > 0 && <Notice tone="bad">{sentences(problems)}</Notice>}
      {notes.length > 0 && <Notice>{sentences(notes)}</Notice>}
      {overview.runs > 0 && <Results suite={suite} />}
    </>
  );
}

/** The table of all variants, or the whole report on one of them. */
function Tabs({ all, table }: { all: ShownSuite[]; table: VariantTable | undefined }): VNode {
  const compared =
    table?.variants.flatMap(({ label }) => all.filter(({ overview }) => overview.target === label)) ?? [];
  const tabs = [...(table ? [undefined] : []), ...new Set([...compared, ...all])];
  const [chosen, choose] = useState(tabs[0]);
  const problems = tabs.flatMap((each) => each?.problems.map((problem) => `${each.overview.target}: ${problem}`) ?? []);
  return (
    <>
      <nav class="tabs" aria-label="Variants">
        {tabs.map((each, index) => (
          <button key={index} type="button" class="quiet" aria-pressed={each === chosen} onClick={() => choose(each)}>
            {each ? (each.overview.target ?? each.overview.name) : 'Side by side'}
          </button>
        ))}
      </nav>
      {chosen && <Findings key={chosen.overview.target} suite={chosen} />}
      {!chosen && table && (
        <>
          {problems.length > 0 && <Notice tone="bad">{sentences(problems)}</Notice>}
          {table.notes.length > 0 && <Notice>{sentences(table.notes)}</Notice>}
          <Variants table={table} suites={compared} />
        </>
      )}
    </>
  );
}

/** `all` has a report for each variant of the suite. */
function Suite({ name, all, table }: { name: string; all: ShownSuite[]; table: VariantTable | undefined }): VNode {
  const passes = all.filter(({ ok }) => ok).length;
  const ok = passes === all.length;
  const [first] = all as [ShownSuite];
  const verdict = all.length > 1 ? `${passes} of ${all.length} variants passed` : ok ? 'Gate passed' : 'Gate failed';
  return (
    <div class="suite stack">
      <div class="title">
        <h1>
          {name} <Badge tone={ok ? 'good' : 'bad'}>{verdict}</Badge>
        </h1>
      </div>
      {all.length > 1 || first.overview.target !== undefined ? (
        <Tabs all={all} table={table} />
      ) : (
        <Findings suite={first} />
      )}
    </div>
  );
}

const report = JSON.parse(document.getElementById('report')?.textContent ?? '') as ShownReport;
const suites = Array.from(grouped(report.suites, ({ overview }) => overview.name));
const passed = suites.filter(([, all]) => all.every(({ ok }) => ok)).length;
document.title = `${suites.length > 1 ? countOf(suites.length, 'suite') : suites[0]?.[0]} · aaa-eval`;

render(
  <>
    <TopBar>
      <span class="muted">
        {suites.length > 1 && `${passed} of ${countOf(suites.length, 'suite')} passed · `}
        {moment(report.writtenAt)}
      </span>
    </TopBar>
    <main class="page">
      {suites.map(([name, all]) => (
        <Suite key={name} name={name} all={all} table={report.tables.find((table) => table.name === name)} />
      ))}
    </main>
  </>,
  document.body,
);
