// The variants of a suite side by side: their figures, then a row for each case.
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { excerpt } from '../../core/printable.js';
import type { ShownCase, ShownSuite } from '../../suites/reports/html.js';
import { caseText, changeText, intervalText, meanText, tallyOf } from '../../suites/reports/variant-wording.js';
import type { CaseCell, CaseLine, FigureCell, FigureRow, VariantTable } from '../../suites/reports/variants.js';
import { Badge, type Tone, useFirst } from '../components/basics.js';
import { count } from '../components/format.js';
import { CaseFacts, Side } from './case.js';
import { textsOf, useFilters, type Views } from './case-filters.js';

interface Row extends CaseLine {
  /** A run of each variant. Of several, it is one that failed if any did. */
  runs: (ShownCase | undefined)[];
}

const VIEWS: Views<Row> = {
  'All cases': () => true,
  'Passing differs': ({ kind }) => kind === 'passes differ',
  'Only a score differs': ({ kind }) => kind === 'scores differ',
  'All fail': ({ kind }) => kind === 'all fail',
  'All pass': ({ kind }) => kind === 'all pass',
};

/** With more variants, the tables scroll sideways. */
const MOST_IN_SIGHT = 6;

const VERDICT_TONES = { better: 'good', worse: 'bad' } as const;

function toneOf(cell: CaseCell | null): Tone {
  if (!cell) return 'plain';
  return cell.failure === null ? 'good' : cell.failure === 'agent' ? 'bad' : 'warn';
}

function Figure({ cell, unit }: { cell: FigureCell; unit: FigureRow['unit'] }): VNode {
  const { mean, change, interval, verdict } = cell;
  return (
    <>
      {mean === null ? <span class="muted">unknown</span> : <b>{meanText(mean, unit)}</b>}
      {change !== null && (
        <span class={`difference ${verdict ? VERDICT_TONES[verdict] : 'muted'}`}>
          {changeText(change, unit)} {verdict}
        </span>
      )}
      {interval && <small class="muted">{intervalText(interval, unit)}</small>}
    </>
  );
}

type HeadProps = Pick<VariantTable, 'variants'> & { title: string; showsGates?: boolean };

function Head({ title, variants, showsGates }: HeadProps): VNode {
  const width = variants.length > MOST_IN_SIGHT ? '11rem' : `${Math.min(20, 73 / variants.length)}%`;
  return (
    <thead>
      <tr>
        <th style={variants.length > MOST_IN_SIGHT ? { width: '18rem' } : {}}>{title}</th>
        {variants.map(({ label, ok }) => (
          <th key={label} style={{ width }}>
            <b>{label}</b>
            {showsGates && <div class={ok ? 'good' : 'bad'}>{ok ? 'Gate passed' : 'Gate failed'}</div>}
          </th>
        ))}
      </tr>
    </thead>
  );
}

function Figures({ table: { variants, figures } }: { table: VariantTable }): VNode {
  return (
    <div class="card flush">
      <table class="variants" aria-label="Figures by variant">
        <Head title="Figure" variants={variants} showsGates />
        <tbody>
          {figures.map(({ name, unit, cells }, index) => (
            <tr key={index}>
              <th scope="row">{name}</th>
              {cells.map((cell, column) => (
                <td key={column}>
                  <Figure cell={cell} unit={unit} />
                  {index === 0 && column > 0 && (
                    <small class="muted">
                      {count(variants[column]?.fixed ?? 0)} fixed, {count(variants[column]?.broke ?? 0)} broke
                    </small>
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function CaseRows({ row: { id, score, cells, runs }, labels }: { row: Row; labels: string[] }): VNode {
  const [isOpen, setOpen] = useState(false);
  const sample = runs.find(Boolean) as ShownCase;
  return (
    <>
      <tr class="opens" onClick={() => setOpen(!isOpen)}>
        <th scope="row">
          <button type="button" class="link" aria-expanded={isOpen}>
            {excerpt(id, 80)}
          </button>
          <span class="muted">{excerpt(sample.input, 200)}</span>
          {score !== null && <small class="muted">differs in {excerpt(score, 80)}</small>}
        </th>
        {cells.map((cell, column) => (
          <td key={column} title={runs[column]?.reason ?? undefined}>
            <Badge tone={toneOf(cell)}>{caseText(cell)}</Badge>
          </td>
        ))}
      </tr>
      {isOpen && (
        <tr class="opened">
          <td colSpan={cells.length + 1}>
            <div class="stack">
              <CaseFacts shown={sample} />
              <div class="sides many">
                {runs.map(
                  (run, column) => run && <Side key={column} title={labels[column] as string} result={run.current} />,
                )}
              </div>
            </div>
          </td>
        </tr>
      )}
    </>
  );
}

/** `suites` are in the order of the table's variants. */
export function Variants({ table, suites }: { table: VariantTable; suites: ShownSuite[] }): VNode {
  const labels = table.variants.map(({ label }) => label);
  const rows = useMemo(() => {
    const byId = suites.map(({ cases }) => new Map(cases.toReversed().map((each) => [each.id, each])));
    return table.cases.map((line): Row => ({ ...line, runs: byId.map((runs) => runs.get(line.id)) }));
  }, [table]);
  const [matching, filters] = useFilters(rows, VIEWS, ({ runs }) => runs.flatMap((run) => (run ? textsOf(run) : [])));
  const [shown, more] = useFirst(matching, 100);
  return (
    <>
      <p class="muted">
        Each variant is compared with <b>{labels[0]}</b>, case by case. Under a difference is its 95% interval, and it
        is called better or worse only if that leaves out zero.
      </p>
      <Figures table={table} />
      <div class="heading">
        <h2>Cases</h2>
        <span class="muted">{tallyOf(table.cases)}.</span>
      </div>
      {filters}
      {shown.length === 0 ? (
        <div class="card muted">No case matches. Clear the search, or show all cases.</div>
      ) : (
        <div class={labels.length > MOST_IN_SIGHT ? 'card flush' : 'card flush by-case'}>
          <table class="variants" aria-label="Cases by variant">
            <Head title="Case" variants={table.variants} />
            <tbody>
              {shown.map((row) => (
                <CaseRows key={row.id} row={row} labels={labels} />
              ))}
            </tbody>
          </table>
          {more}
        </div>
      )}
    </>
  );
}
