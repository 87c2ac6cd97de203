// A figure over the experiments of one suite, with a line for each target.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Experiment, Figures } from '../../../analysis/experiments/shapes.js';
import { percent } from '../../../core/figures.js';
import { grouped } from '../../../core/grouped.js';
import { score } from '../../components/format.js';
import { Chart, type Drawing, type Palette } from '../overview/chart.js';
import { COLOURS } from '../overview/frame.js';
import { codeOf, linkTo } from './parts.js';

interface Point extends Figures {
  experiment: Experiment;
}

interface HistoryProps {
  label: string;
  title: ComponentChildren;
  /** The newest first. */
  points: readonly Point[];
  note?: string;
}

/** The empty name stands for the pass rate. */
function figureOf({ passRate, summary }: Point, name: string): number | null {
  if (name === '') return passRate;
  return Object.hasOwn(summary, name) ? (summary[name]?.mean ?? null) : null;
}

function drawingOf(lines: number, colour: Palette, tick: Drawing['tick']): Drawing {
  const series = Array.from({ length: lines }, (_, line) => {
    const hue = colour(`hue-${line}`);
    // Lines that lie on each other can still be told apart.
    const dash = line % 2 === 1 ? [6 * devicePixelRatio, 4 * devicePixelRatio] : undefined;
    return { stroke: hue, width: 2, dash, spanGaps: true, points: { show: true, fill: hue, size: 6 } };
  });
  return {
    series,
    tick,
    range: (_plot, least) => [least === 1 ? 0 : Math.max(0, Math.floor((least - 0.05) * 5) / 5), 1],
  };
}

export function History({ label, title, points, note }: HistoryProps): VNode {
  const [chosen, choose] = useState('');
  const names = [...new Set(points.flatMap(({ summary }) => Object.keys(summary)))];
  const name = names.includes(chosen) ? chosen : '';
  const byTarget = [...grouped(points, ({ experiment }) => experiment.target)];
  const lines = byTarget.slice(0, COLOURS).sort(([a], [b]) => (a ?? '').localeCompare(b ?? ''));
  const moments = [...new Set(lines.flatMap(([, own]) => own.map(({ experiment }) => experiment.startedAt)))];
  moments.sort((a, b) => a - b);
  const grid = lines.map(([, own]) => moments.map((at) => own.find(({ experiment }) => experiment.startedAt === at)));
  const show = (value: number | null): string => (value === null ? 'not scored' : name ? score(value) : percent(value));
  const pointsAt = (step: number): Point[] => grid.flatMap((line) => line[step] ?? []);
  const notes = [
    note,
    points.some(({ summary }) => summary[name]?.lowerIsBetter) && 'Lower is better.',
    byTarget.length > COLOURS && `These are the ${COLOURS} targets that were run last.`,
  ];

  function describe(step: number): string[] {
    const figures = pointsAt(step).map(
      (point) => `${point.experiment.target ?? (name || 'pass rate')}: ${show(figureOf(point, name))}`,
    );
    return [...new Set([...pointsAt(step).map(({ experiment }) => codeOf(experiment)), ...figures])].filter(Boolean);
  }

  function open(step: number, value: number | null): void {
    const distance = (point: Point): number => (value === null ? 0 : Math.abs((figureOf(point, name) ?? 2) - value));
    const [nearest] = pointsAt(step).sort((a, b) => distance(a) - distance(b));
    if (nearest) location.hash = linkTo(nearest.experiment);
  }

  return (
    <section class="card over-time" aria-label={label}>
      <header>
        <h2>{title}</h2>
        <select aria-label="Figure" value={name} onChange={({ currentTarget }) => choose(currentTarget.value)}>
          <option value="">Pass rate</option>
          {names.map((each) => (
            <option key={each} value={each}>
              {each}
            </option>
          ))}
        </select>
      </header>
      {moments.length > 0 && (
        <Chart
          key={name}
          label={label}
          height={190}
          steps={moments}
          columns={grid.map((line) => line.map((point) => (point ? figureOf(point, name) : null)))}
          draw={(colour) => drawingOf(lines.length, colour, (tick) => (name ? tick.toFixed(2) : percent(tick, 0)))}
          describe={describe}
          opens="experiment"
          onOpen={open}
        />
      )}
      <ul class="legend">
        {lines.map(([target, [newest]], line) => (
          <li key={target}>
            <i style={{ background: `var(--hue-${line})` }} />
            <bdi>{target ?? (lines.length > 1 ? 'no named target' : 'latest')}</bdi>
            <b class="number">{show(figureOf(newest as Point, name))}</b>
          </li>
        ))}
      </ul>
      {notes.some(Boolean) && <small class="muted">{notes.filter(Boolean).join(' ')}</small>}
    </section>
  );
}
