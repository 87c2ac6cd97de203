// What a judge is shown of a run, a step or a session.

import type { Message, Run, ToolCall } from '../../core/run.js';
import { showsEveryCall } from '../../core/tool-calls.js';
import { turnsOf } from '../../core/turns.js';
import { gapInRequests, isBlank, NO_ARGUMENTS, unmet } from '../evidence.js';
import { type Score, type Skip, type Subject, skip } from '../metric.js';
import { asText, textWithCalls } from '../text.js';

export const VIEWS = ['answer', 'trajectory', 'conversation'] as const;
/**
 * `sources` is the answer with what tools and retrieval gave the agent. `events` is a trajectory as far as it was
 * recorded. `retrieval` is a query and what it found.
 */
export type View = (typeof VIEWS)[number] | 'sources' | 'events' | 'retrieval';

export interface Sight {
  sees: View;
  /** Whether it can be applied to a run whose input was not recorded. */
  worksWithoutInput?: boolean;
  /** Whether a run that failed is judged, though it has no answer. A judge that sees the work always does that. */
  judgesFailures?: boolean;
}

/** A titled part of the material. Each entry is quoted on its own, so that none can pose as another. */
export interface Section {
  tag: string;
  entries: Entry[];
}
type Entry = { label?: string; text: string };

const NO_RESULTS = skip(
  'Tool results or retrieved text were not recorded. Turn on content capture where the agent is instrumented.',
  'no_content',
);
const NO_SOURCES = skip('The run has no tool results or retrieved text to check the answer against.', 'no_sources');
const NO_RETRIEVAL = skip(
  'No retrieved documents were recorded. To judge a search tool, use scope: step with where: { tool: NAME }.',
  'no_sources',
);
const FOUND_NOTHING: Score = { value: false, reason: 'nothing was retrieved' };

function isMissing(value: unknown): boolean {
  return value === null || value === undefined;
}

/** A case describes a whole run, and says nothing of one step. */
function caseOf({ case: testCase, step }: Subject): Subject['case'] {
  return step ? undefined : testCase;
}

export function inputOf(subject: Subject): string | null {
  const given = caseOf(subject)?.input;
  return subject.input ?? (given ? asText(given.task ?? given) : null);
}

function retrievedIn(subject: Subject): unknown[] {
  if (subject.documents.length > 0) return subject.documents.map(({ text }) => text);
  return [caseOf(subject)?.metadata.retrieval_context].flat().filter((text) => !isBlank(text));
}

function isSearch({ step }: Subject): boolean {
  return step?.kind === 'retrieval' || step?.kind === 'tool';
}

function gapInRetrieval(subject: Subject): Skip | Score | null {
  const retrieved = retrievedIn(subject);
  if (retrieved.length > 0 && !retrieved.some(isMissing)) return null;
  if (!isSearch(subject)) return retrieved.length > 0 ? NO_RESULTS : NO_RETRIEVAL;
  if (subject.answer === null) return subject.outcome === 'success' ? NO_RESULTS : unmet('text', subject);
  return isBlank(subject.answer) ? FOUND_NOTHING : null;
}

function gapInReply(subject: Subject, { sees, judgesFailures }: Sight): Skip | Score | null {
  const gap = unmet('text', subject);
  if (sees === 'trajectory' && subject.outcome !== 'success' && !subject.turns) return null;
  const isFailure = gap !== null && !('skipped' in gap);
  return isFailure && (judgesFailures || sees === 'trajectory') ? null : gap;
}

/** What stands in for the verdict when the subject lacks what this view shows, or null. */
export function gapIn(subject: Subject, sight: Sight): Skip | Score | null {
  const { sees } = sight;
  const { tools } = subject;
  const partial = unmet('complete', subject);
  if (partial) return partial;
  // A note stands in the place of an erased turn.
  const lacksInput = inputOf(subject) === null && !subject.turnFacts?.[0]?.erased;
  const noInput = gapInRequests(subject) ?? (lacksInput ? unmet('input', subject) : null);
  if (noInput && !sight.worksWithoutInput) return noInput;
  if (sees === 'retrieval') return gapInRetrieval(subject);
  const noAnswer = gapInReply(subject, sight);
  if (noAnswer) return noAnswer;
  // A retrieval calls no tools, and its trajectory is what it found.
  if (sees === 'trajectory' && subject.step?.kind !== 'retrieval') {
    return unmet('tools', subject) ?? (tools.some(({ args }) => isMissing(args)) ? NO_ARGUMENTS : null);
  }
  if (sees !== 'sources') return null;
  const hasNoResult = ({ result, error }: ToolCall): boolean => isMissing(result) && !error;
  const retrieved = retrievedIn(subject);
  if (retrieved.length + tools.length === 0) return NO_SOURCES;
  return retrieved.every(isMissing) && tools.every(hasNoResult) ? NO_RESULTS : null;
}

function callsOf(tools: readonly ToolCall[]): Entry[] {
  return tools.flatMap(({ name, args, result, error, errorMessage }, index) => [
    { label: `call ${index + 1}`, text: `${name} ${isMissing(args) ? '(arguments not recorded)' : asText(args)}` },
    {
      label: `${error ? 'failure' : 'result'} of call ${index + 1}`,
      text: isMissing(result) ? '(not recorded)' : [asText(result), errorMessage].filter(Boolean).join('\n'),
    },
  ]);
}

function entriesOf(values: readonly unknown[], label?: string): Entry[] {
  return values.filter((value) => !isMissing(value)).map((value) => ({ label, text: asText(value) }));
}

function single(tag: string, value: unknown, label?: string): Section {
  return { tag, entries: entriesOf([value], label) };
}

function earlier(history: readonly Message[]): Section {
  return { tag: 'earlier_message', entries: history.map((each) => ({ label: each.role, text: textWithCalls(each) })) };
}

function failureOf({ outcome, error }: Pick<Run, 'outcome' | 'error'>): string | null {
  return outcome === 'success' || outcome === null ? null : [outcome, error].filter(Boolean).join(': ');
}

function showsCalls(view: View): boolean {
  return view === 'trajectory' || view === 'sources' || view === 'events';
}

function noteOnCalls(subject: Subject, view: View): Section {
  if (view === 'events' && !showsEveryCall(subject))
    return single('tool', '(there may have been calls that were not recorded)');
  const showsAll = view === 'trajectory' || view === 'events';
  return single('tool', showsAll && subject.tools.length === 0 ? '(no tool was called)' : null);
}

function retrievedSection(subject: Subject, view: View): Section {
  const isShown = showsCalls(view) || view === 'retrieval';
  return { tag: 'retrieved_text', entries: isShown ? entriesOf(retrievedIn(subject)) : [] };
}

function ofRun(subject: Subject, view: View): Section[] {
  return [
    earlier(view === 'answer' ? [] : subject.history),
    single('request', inputOf(subject)),
    { tag: 'tool', entries: showsCalls(view) ? callsOf(subject.tools) : [] },
    noteOnCalls(subject, view),
    retrievedSection(subject, view),
    single('answer', view === 'retrieval' ? null : subject.answer),
    single('failure_of_the_run', failureOf(subject)),
  ];
}

const STEP_NAMES = { tool: 'tool call', retrieval: 'retrieval', model: 'model call', agent: 'sub-agent' };

function ofStep(subject: Subject, view: View, { kind, name, request }: NonNullable<Subject['step']>): Section[] {
  const isLeaf = isSearch(subject);
  const retrieved = retrievedSection(subject, view);
  // The result of a search is its documents, and is not shown twice.
  const isShown = view === 'retrieval' && retrieved.entries.length === subject.documents.length;
  const hidesResult = retrieved.entries.length > 0 && (kind === 'retrieval' || isShown);
  return [
    earlier(view === 'answer' ? [] : subject.history),
    single('request_of_the_user', request),
    single('step_to_grade', name ?? '(no name)', STEP_NAMES[kind]),
    single('input_of_the_step', subject.input),
    ...(isLeaf || !showsCalls(view)
      ? []
      : [{ tag: 'tool', entries: callsOf(subject.tools) }, noteOnCalls(subject, view)]),
    retrieved,
    single('result_of_the_step', hidesResult ? null : subject.answer),
    single('failure_of_the_step', failureOf(subject)),
  ];
}

/** One list, so that shortening keeps the first turns and the last. */
function ofSession(subject: Subject, view: View): Section[] {
  const showsRetrieved = showsCalls(view) || view === 'retrieval';
  const entries = turnsOf(subject).flatMap(({ input, answer, tools, documents, facts }, index) => {
    const own = [
      ...entriesOf([facts.erased ? '(This turn was erased.)' : null], 'gap'),
      ...entriesOf([input], 'user'),
      ...(showsCalls(view) && !facts.erased ? callsOf(tools) : []),
      ...entriesOf(showsRetrieved ? documents.map(({ text }) => text) : [], 'retrieved text'),
      ...entriesOf([answer], 'agent'),
      ...entriesOf([failureOf(facts)], 'failure'),
    ];
    return own.map(({ label, text }) => ({ label: `turn ${index + 1}, ${label}`, text }));
  });
  return [
    earlier(subject.history),
    { tag: 'conversation', entries },
    noteOnCalls(subject, view),
    ...(subject.documents.length === 0 ? [retrievedSection(subject, view)] : []),
  ];
}

export function sectionsOf(subject: Subject, view: View, expected: unknown): Section[] {
  const { step, turnFacts } = subject;
  const own = step ? ofStep(subject, view, step) : turnFacts ? ofSession(subject, view) : ofRun(subject, view);
  return [...own, single('reference_answer', expected)].filter(({ entries }) => entries.length > 0);
}
