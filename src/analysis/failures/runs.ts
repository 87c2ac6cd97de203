// What the analysis keeps of a run: the signs that it failed, and what it did.
import { canonicalJson } from '../../core/canonical-json.js';
import { grouped } from '../../core/grouped.js';
import { isPlainObject } from '../../core/plain-object.js';
import type { Run, ToolCall } from '../../core/run.js';
import { isFairSample } from '../../core/verdict.js';
import { gapInTools } from '../../metrics/evidence.js';
import type { Cursor, StoredRun, StoredVerdict } from '../../store/store.js';
import type { FailureKind } from './shapes.js';

export interface ScoreName {
  group?: string;
  name?: string;
}

/** One sign that a run failed. */
export interface Symptom extends Pick<FailureKind, 'by' | 'name'> {
  /** The reason or the error, not yet scrubbed. */
  text: string | null;
  verdict?: StoredVerdict;
  /** On a tool's failure: a later call of that tool succeeded. */
  isRecovered?: boolean;
  /** On a tool's failure: the run called nothing after it, or ended badly. */
  isFinal?: boolean;
}

export interface SeenRun extends Cursor {
  sessionKey: string | null;
  /** 0 for the first side, or the only one, and 1 for the second. */
  side: number;
  /** How many stored runs it stands for. */
  weight: number;
  isFailing: boolean;
  /** The chance that its failure was looked for. 0 if it passed, or only a verdict that someone picked says otherwise. */
  chance: number;
  /** A run that passed may have failing tools too. */
  symptoms: Symptom[];
  /** Those that gave a pass or a fail. */
  verdicts: StoredVerdict[];
  /** The tools that it called, and whether it kept making one call. */
  tools: Map<string, { loops: boolean }>;
  showsAllTools: boolean;
  /** Its agent, model, dimensions and so on. */
  labels: [name: string, value: string][];
}

const MOST_CHARACTERS = 4000;
export const LOOP_CALLS = 3;

function textOf(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  const inner = isPlainObject(value) ? (value.error ?? value.message) : undefined;
  if (typeof inner === 'string' || isPlainObject(inner)) return textOf(inner);
  const text = typeof value === 'string' ? value : canonicalJson(value);
  return text.trim() === '' ? null : text.slice(0, MOST_CHARACTERS);
}

function loops(calls: readonly ToolCall[]): boolean {
  if (calls.length < LOOP_CALLS) return false;
  const known = calls.filter(({ args }) => args !== null);
  return [...grouped(known, ({ args }) => canonicalJson(args)).values()].some(({ length }) => length >= LOOP_CALLS);
}

function labelsOf({ agent, service, version, model, dimensions }: Run): SeenRun['labels'] {
  return Object.entries({ ...dimensions, agent, service, version, model }).filter(
    (label): label is [string, string] => typeof label[1] === 'string',
  );
}

/** With `score`, only a failed verdict of that score makes a run a failing one. */
export function seenRunOf({ run, verdicts: all, sessionKey }: StoredRun, score: ScoreName | undefined): SeenRun {
  const { group, name } = score ?? {};
  const verdicts = all.filter(
    (each) => each.passed !== null && (group ?? each.group) === each.group && (name ?? each.name) === each.name,
  );
  const failed = verdicts.filter(({ passed }) => !passed);
  const hasEndedBadly = run.outcome !== null && run.outcome !== 'success';
  const counts = hasEndedBadly && !score;

  const symptoms: Symptom[] = [];
  const tools: SeenRun['tools'] = new Map();
  if (run.erased) symptoms.push({ by: 'erased', name: '', text: null });
  else {
    for (const [tool, calls] of grouped(run.tools, (call) => call.name)) {
      tools.set(tool, { loops: loops(calls) });
      const call = calls.findLast(({ error }) => error);
      if (!call) continue;
      const text = textOf(call.errorMessage ?? call.result);
      const isFinal = hasEndedBadly || call === run.tools.at(-1);
      symptoms.push({ by: 'tool', name: tool, text, isRecovered: calls.at(-1)?.error === false, isFinal });
    }
    if (hasEndedBadly) symptoms.push({ by: 'outcome', name: run.outcome as string, text: textOf(run.error) });
    for (const verdict of failed) {
      symptoms.push({ by: 'score', name: verdict.name, text: textOf(verdict.reason ?? verdict.category), verdict });
    }
  }
  return {
    id: run.id,
    startedAt: run.startedAt,
    sessionKey,
    side: 0,
    weight: 1,
    isFailing: counts || failed.length > 0,
    chance: counts ? 1 : failed.reduce((most, each) => (isFairSample(each) ? Math.max(most, each.chance) : most), 0),
    symptoms,
    verdicts,
    tools,
    showsAllTools: !run.erased && !gapInTools(run),
    labels: labelsOf(run),
  };
}
