// Decides whether a run holds what a metric needs, and words what to do when it does not.
import { AaaError } from '../core/errors.js';
import { ANY_TOOL, type Run, type TurnFacts, type Unread } from '../core/run.js';
import { kindsOf } from '../core/steps.js';
import { WHY_HIDDEN_TOOLS, WHY_NO_OUTCOME, whyUnread } from '../core/unread.js';
import { STEP_KINDS, type StepFilter } from '../core/verdict.js';
import { type Need, type Score, type Skip, type Subject, skip } from './metric.js';

const CAPTURE = 'Turn on content capture where the agent is instrumented (captureContent: true in the engine).';

export const PARTIAL_RUN = skip(
  'Spans of this run are missing. Check that the agent flushes its spans and that none are dropped or sampled out.',
  'partial_run',
);
const PAUSED_RUN = skip('The run paused before it was done. What it does once resumed is scored then.', 'paused');
export const ERASED_RUN = skip('The content of this run was erased.', 'erased');
const ERASED_TURN = skip('The turn that this metric reads was erased.', 'erased');
export const NO_STEP_CONTENT = skip(
  'This run was stored by a release that did not keep the content of such steps. Score it again from its traces.',
  'no_step_content',
);
export const NO_ARGUMENTS = skip(`Tool arguments were not recorded. ${CAPTURE}`, 'no_content');
export const NO_CASE = skip('Live traffic has no case to compare with. Use this metric in a suite.', 'no_case');
const NO_ANSWER = skip(`No answer was recorded. ${CAPTURE}`, 'no_content');
const NO_INPUT = skip(`No input was recorded. ${CAPTURE}`, 'no_content');
const NO_OUTCOME = skip(WHY_NO_OUTCOME, 'no_content');
const NO_STEP_OUTCOME = skip('Nothing records how this step ended. Give it a span of its own.', 'no_content');
const TOOLS_NOT_VISIBLE = skip(
  'Tool calls cannot be seen in this run. Instrument the agent with OpenTelemetry, so that it emits tool spans or records model replies.',
  'tools_not_visible',
);
const HIDDEN_CALL = skip(WHY_HIDDEN_TOOLS, 'tools_not_visible');
const SIBLING_CALL = skip(
  'Another part of this trace calls a tool that this check is about. The span that joins them is missing or cannot be read, so they may be one run. Export every span above the agent, with its attributes.',
  'tools_not_visible',
);
const CALLS_NOT_VISIBLE = skip(
  'Some model calls of this run cannot be seen. Instrument the model client with OpenTelemetry.',
  'not_recorded',
);

/** The skip for a field that is unknown, with the run's own reason if it has one. */
function unknown(run: Run, field: Unread['field'], usual: Skip): Skip {
  const why = whyUnread(run, field);
  return why === null ? usual : skip(why, field === 'tools' ? 'tools_not_visible' : 'no_content');
}

/** Whether a value gives nothing to compare with. */
export function isBlank(value: unknown): boolean {
  return value === null || value === undefined || (typeof value === 'string' && value.trim() === '');
}

export function noExpectedValue(what = 'expected value'): AaaError {
  return new AaaError('no_expected', {
    message: `The case has no ${what} to compare with. Add one to the dataset, or give it to the metric.`,
  });
}

/** Why the run may have done more than it shows, or null. One that answered before it paused has had its turn. */
function gapInRun({ completeness, outcome, answer }: Run): Skip | null {
  if (completeness === 'partial') return PARTIAL_RUN;
  return outcome === 'paused' && answer === null ? PAUSED_RUN : null;
}

type NameTest = (name: string) => boolean;

function hasAny(names: readonly string[] | undefined, matters?: NameTest): boolean {
  return names?.some((name) => name === ANY_TOOL || (matters?.(name) ?? true)) ?? false;
}

/** Why a tool's absence from the run proves nothing, or null when every call of a tool that `matters` is there. */
export function gapInTools(run: Run, matters?: NameTest): Skip | null {
  const gap = gapInRun(run) ?? (run.toolsVisible ? null : unknown(run, 'tools', TOOLS_NOT_VISIBLE));
  return gap ?? (hasAny(run.hiddenTools, matters) ? HIDDEN_CALL : null);
}

/** The skip for a pass that holds only if none of the run's `siblingTools` that `matters` was its own, or null. */
export function gapBeside({ siblingTools }: Run, matters?: NameTest): Skip | null {
  return hasAny(siblingTools, matters) ? SIBLING_CALL : null;
}

/** Why the run may have matching steps that it does not show, or null. */
export function gapInSteps(run: Run, filter: StepFilter): Skip | null {
  const kinds = kindsOf(filter) ?? STEP_KINDS;
  const gap = kinds.includes('tool') ? gapInTools(run) : gapInRun(run);
  const hidesCalls = run.modelCalls === null && Boolean(run.modelSteps?.length);
  return gap ?? (kinds.includes('model') && hidesCalls ? CALLS_NOT_VISIBLE : null);
}

/** A turn that takes up a paused one has no request of its own. */
export function gapInRequests({ turnFacts = [] }: Run): Skip | null {
  const isUnknown = ({ hasInput, erased }: TurnFacts, index: number): boolean =>
    !hasInput && !erased && turnFacts[index - 1]?.outcome !== 'paused';
  return turnFacts.some(isUnknown) ? NO_INPUT : null;
}

/** A turn that failed is known to have no reply. */
function lacksReply({ hasAnswer, erased, outcome }: TurnFacts): boolean {
  return !hasAnswer && !erased && (outcome === null || outcome === 'success');
}

function gapInAnswer(run: Run): Skip | Score | null {
  const { answer, outcome, completeness, turnFacts } = run;
  if (turnFacts?.slice(0, -1).some(lacksReply)) return completeness === 'partial' ? PARTIAL_RUN : NO_ANSWER;
  if (turnFacts?.at(-1)?.erased) return ERASED_TURN;
  // Without the run span, the last reply seen may not be the last one given.
  if (outcome === null && completeness === 'partial') return PARTIAL_RUN;
  if (answer !== null) return null;
  if (outcome === 'paused') return PAUSED_RUN;
  if (outcome !== null && outcome !== 'success')
    return { value: false, reason: `no answer: the outcome was ${outcome}` };
  return completeness === 'partial' ? PARTIAL_RUN : unknown(run, 'answer', NO_ANSWER);
}

/** Whether a need that a whole run meets is unmet once spans are known to be missing. */
export function needsWholeRun(need: Need): boolean {
  return need === 'tools' || need === 'complete';
}

/** What stands in for the metric's result when a need is not met, or null when it is. Throws for a faulty case. */
export function unmet(need: Need, subject: Subject): Skip | Score | null {
  switch (need) {
    case 'text':
      return gapInAnswer(subject);
    case 'input':
      if (subject.input !== null) return null;
      return subject.turnFacts?.[0]?.erased ? ERASED_TURN : unknown(subject, 'input', NO_INPUT);
    case 'case':
      return subject.case ? null : NO_CASE;
    case 'expected':
      if (!subject.case) return NO_CASE;
      if (subject.expected === null) throw noExpectedValue();
      return null;
    case 'tools':
      return gapInTools(subject);
    case 'outcome':
      if ((subject.turnFacts ?? [subject]).every(({ outcome }) => outcome !== null)) return null;
      if (subject.step) return NO_STEP_OUTCOME;
      return subject.completeness === 'partial' ? PARTIAL_RUN : NO_OUTCOME;
    case 'complete':
      return gapInRun(subject);
    default:
      throw new AaaError('invalid_metric', {
        message: `"${need}" is not something a metric can need. Use text, input, expected, case, tools, outcome or complete.`,
      });
  }
}
