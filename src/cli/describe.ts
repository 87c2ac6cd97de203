// Runs and verdicts as lines for a terminal.

import { grouped } from '../core/grouped.js';
import { excerpt } from '../core/printable.js';
import { anchorOf, type Run } from '../core/run.js';
import { stepsOf } from '../core/steps.js';
import { finishedCallsOf, showsEveryCall } from '../core/tool-calls.js';
import { originOf, type Subject, type Verdict } from '../core/verdict.js';
import { counted } from '../core/wording.js';
import { endingOf, VERDICT_ENDINGS } from '../scoring/tally.js';
import { styled } from './output.js';

const TEXT_LENGTH = 140;

const MARKS = {
  passed: ['green', 'pass '],
  failed: ['red', 'FAIL '],
  measured: ['cyan', 'score'],
  skipped: ['yellow', 'skip '],
  errored: ['magenta', 'ERROR'],
} as const;

export type Shown = Verdict & { group?: string; subject?: Subject };

const nameOf = ({ group, name }: Shown): string => excerpt(group ? `${group}/${name}` : name, 80);

/** `about` says what it is about, where its place does not. */
export function describeVerdict(verdict: Shown, about?: string): string {
  const { value, category, reason } = verdict;
  const [colour, mark] = MARKS[endingOf(verdict)];
  const isFraction = value !== null && (verdict.passed === null || (value > 0 && value < 1));
  const title = `${nameOf(verdict)}${isFraction ? ` ${value.toFixed(2)}` : ''}${category ? ` ${excerpt(category, 40)}` : ''}`;
  const notes = [about, originOf(verdict)].filter(Boolean).join(', ');
  return `  ${styled(colour, mark)}  ${title}${notes && ` (${excerpt(notes, 200)})`}${reason ? styled('dim', `  ${excerpt(reason, TEXT_LENGTH)}`) : ''}`;
}

/** By a step's id, its name with that id, which `--json` gives. */
export function stepTitlesOf(run: Run): (id: string) => string {
  let names: Map<string, string> | undefined;
  return (id) => {
    names ??= new Map(stepsOf(run).map((step) => [step.id, step.name ?? step.kind]));
    return `${excerpt(names.get(id) ?? 'step', 40)} ${excerpt(id, 20)}`;
  };
}

/** One line for each score, however many steps have it. */
export function describeStepTotals(verdicts: readonly Shown[]): string[] {
  return [...grouped(verdicts, nameOf)].map(([name, own]) => {
    const byEnding = grouped(own, endingOf);
    const counts = VERDICT_ENDINGS.flatMap((ending) =>
      byEnding.has(ending) ? `${byEnding.get(ending)?.length} ${ending}` : [],
    );
    const worst = (['failed', 'errored', 'skipped', 'passed'] as const).find((ending) => byEnding.has(ending));
    const [colour, mark] = MARKS[worst ?? 'measured'];
    return `  ${styled(colour, mark)}  ${name} (${counted(own.length, 'step')}: ${counts.join(', ')})`;
  });
}

export function describeRunTitle(run: Run): string {
  const facts = [
    run.turns && counted(run.turns.length, 'turn'),
    run.session && run.tenant !== null && `tenant ${run.tenant}`,
    run.agent ?? run.service,
    run.outcome,
    run.completeness === 'partial' && 'partial',
    run.erased && 'erased',
  ].filter(Boolean);
  const title = run.session
    ? `Session ${run.sessionId === null ? anchorOf(run).id : excerpt(run.sessionId, 80)}`
    : run.id;
  return `${styled('bold', title)}  ${excerpt(facts.join(', '), 80)}`;
}

export function describeRun(run: Run): string[] {
  const shown = (text: string | null): string =>
    text === null ? styled('dim', run.erased ? 'erased' : 'not recorded') : excerpt(text, TEXT_LENGTH);
  const ifKnown = (label: string, text: string | null): string[] =>
    text === null ? [] : [`  ${label.padEnd(7)} ${shown(text)}`];
  const finished = new Set(finishedCallsOf(run));
  const tools = run.tools
    .map((call) => call.name + (call.error ? ' (failed)' : finished.has(call) ? '' : ' (waiting)'))
    .join(', ');
  const usage = [
    run.modelCalls !== null && counted(run.modelCalls, 'model call'),
    run.inputTokens !== null && run.outputTokens !== null && `${run.inputTokens} tokens in, ${run.outputTokens} out`,
    run.cost !== null && `$${Number(run.cost.toPrecision(3))}`,
    run.latencyMs !== null && `${Math.round(run.latencyMs)} ms`,
  ].filter(Boolean);
  return [
    describeRunTitle(run),
    `  start   ${new Date(run.startedAt).toISOString()}`,
    ...ifKnown('version', run.version),
    ...ifKnown('session', run.sessionId),
    ...ifKnown('user', run.userId),
    `  input   ${shown(run.input)}`,
    `  tools   ${shown(tools || (showsEveryCall(run) ? 'none' : null))}`,
    run.answer === null && run.error !== null
      ? `  ${run.outcome === 'paused' ? 'paused' : 'error '}  ${shown(run.error)}`
      : `  answer  ${shown(run.answer)}`,
    `  usage   ${shown(usage.join(', ') || null)}`,
  ];
}
