import type { VNode } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { DAY_MS } from '../../../core/time.js';
import type { Steps } from '../../../server/api/shapes.js';
import { moment, period } from '../../components/format.js';

/** Gives the value of a CSS variable in the theme that applies. */
export type Palette = (name: string, opacity?: number) => string;

export interface Drawing {
  series: uPlot.Series[];
  bands?: uPlot.Band[];
  range: uPlot.Range.Function;
  /** The distances between ticks that may be chosen. */
  increments?: number[];
  tick(value: number): string;
}

interface ChartProps {
  label: string;
  height: number;
  /** Equal steps of time, or moments, which are then spaced evenly however far apart they are. */
  steps: Steps | number[];
  columns: (number | null)[][];
  draw(colour: Palette): Drawing;
  /** What to say of one step, a line each. */
  describe(step: number): string[];
  /** What a step leads to. */
  opens?: string;
  /** `value` is where the pointer was on the vertical scale, and null from the keyboard. */
  onOpen(step: number, value: number | null): void;
}

function useThemeChanges(): number {
  const [changes, setChanges] = useState(0);
  useEffect(() => {
    const leaving = new AbortController();
    const note = (): void => setChanges((before) => before + 1);
    addEventListener('themechange', note, { signal: leaving.signal });
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', note, { signal: leaving.signal });
    return () => leaving.abort();
  }, []);
  return changes;
}

function timeTicks(_plot: uPlot, ticks: number[]): string[] {
  return ticks.map((tick) => {
    const date = new Date(tick);
    if (date.getHours() + date.getMinutes() > 0) return date.toTimeString().slice(0, 5);
    const isYears = (ticks.at(-1) ?? 0) - (ticks[0] ?? 0) > 365 * DAY_MS;
    return date.toLocaleDateString(undefined, { month: 'short', [isYears ? 'year' : 'day']: 'numeric' });
  });
}

/** What differs between a scale of time and one that counts moments. */
type Horizontal = [scale: uPlot.Scale, axis: uPlot.Axis];

const BY_TIME: Horizontal = [
  {
    range: ({ data: [times] }, first, last) => {
      const half = ((times[1] ?? first + 60_000) - first) / 2;
      return [first - half, last + half];
    },
  },
  { space: 64, values: timeTicks },
];

function byMoment(moments: () => number[]): Horizontal {
  const text = (at: number | undefined): string => (at === undefined ? '' : moment(at));
  return [
    { time: false, range: ({ data: [places] }) => [-0.5, places.length - 0.5] },
    {
      ...{ space: 110, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000] },
      values: (_plot, ticks) => ticks.map((tick) => text(moments()[Math.abs(tick)])),
    },
  ];
}

function optionsOf(
  element: HTMLElement,
  draw: ChartProps['draw'],
  [x, xAxis]: Horizontal,
): Omit<uPlot.Options, 'width' | 'height'> {
  const style = getComputedStyle(element);
  // A canvas needs the colour itself, and a variable holds one for each theme.
  const colour: Palette = (name, opacity = 1) => {
    element.style.color = `var(--${name})`;
    return style.color.replace(')', `, ${opacity})`);
  };
  const { series, bands, range, increments, tick } = draw(colour);
  const axis = { stroke: colour('muted'), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const grid = { stroke: colour('line'), width: 1 };
  return {
    ms: 1,
    series: [{}, ...series],
    bands,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: { x: { ...x }, y: { range } },
    axes: [
      { ...axis, size: 24, grid: { show: false }, ...xAxis },
      { ...axis, size: 38, space: 26, grid, incrs: increments, values: (_plot, ticks) => ticks.map(tick) },
    ],
  };
}

/** Figures over time. Pointing at a step, or the arrow keys, reads it out; a click or Enter opens it. */
export function Chart({ label, height, steps, columns, draw, describe, opens = 'runs', onOpen }: ChartProps): VNode {
  const canvas = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const themeChanges = useThemeChanges();
  const latest = useRef(steps);
  latest.current = steps;
  const isByMoment = Array.isArray(steps);
  const times = isByMoment
    ? [...steps.keys()]
    : Array.from({ length: steps.count }, (_, index) => steps.from + (index + 0.5) * steps.stepMs);
  const step = pointed !== null && pointed < times.length ? pointed : null;
  const data = useMemo((): uPlot.AlignedData => [times, ...columns], [steps]);

  useEffect(() => {
    const element = canvas.current as HTMLElement;
    const size = (): { width: number; height: number } => ({ width: element.clientWidth, height });
    const hooks = { setCursor: [({ cursor }: uPlot): void => setPointed(cursor.idx ?? null)] };
    const horizontal = isByMoment ? byMoment(() => latest.current as number[]) : BY_TIME;
    const made = new uPlot({ ...optionsOf(element, draw, horizontal), ...size(), hooks }, data, element);
    const resizing = new ResizeObserver(() => made.setSize(size()));
    resizing.observe(element);
    plot.current = made;
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [themeChanges, columns.length]);
  useEffect(() => plot.current?.setData(data), [data]);

  function onKeyDown(event: KeyboardEvent): void {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || !plot.current) return;
    event.preventDefault();
    const time = times[step === null ? times.length - 1 : step + move];
    if (time !== undefined) plot.current.setCursor({ left: plot.current.valToPos(time, 'x'), top: 0 });
  }

  function onClick({ detail, clientY }: MouseEvent): void {
    if (step === null || !plot.current) return;
    const { top } = plot.current.over.getBoundingClientRect();
    onOpen(step, detail === 0 ? null : plot.current.posToVal(clientY - top, 'y'));
  }

  return (
    <button
      type="button"
      class="chart"
      aria-label={`${label}. The arrow keys go through time, and Enter opens the ${opens}.`}
      onKeyDown={onKeyDown}
      onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      onClick={onClick}
    >
      <div ref={canvas} style={{ height: `${height}px` }} />
      <span aria-live="polite">
        {step !== null && (
          <span class={`tip ${step < times.length / 2 ? 'right' : 'left'}`}>
            <b>{isByMoment ? moment(steps[step] as number) : period(...endsOfStep(steps, step))}</b>
            {describe(step).map((line) => (
              <span key={line}>{line}</span>
            ))}
          </span>
        )}
      </span>
    </button>
  );
}

function endsOfStep({ from, stepMs, within }: Steps, step: number): [from: number, to: number] {
  return [Math.max(within.from, from + step * stepMs), Math.min(within.to, from + (step + 1) * stepMs)];
}

/** The range of one step, as the URL takes it. */
export function rangeOfStep(steps: Steps, step: number): Record<string, string | undefined> {
  const [from, to] = endsOfStep(steps, step).map((end) => new Date(end).toISOString());
  return { range: undefined, from, to };
}
