import { ENGINE_SCOPE } from '../../core/attributes.js';
import type { Run } from '../../core/run.js';
import { finishedCallsOf } from '../../core/tool-calls.js';
import { WHY_HIDDEN_TOOLS, WHY_NO_OUTCOME, whyUnread } from '../../core/unread.js';
import { contentRemedyFor, inputTokensRemedyFor, toolOutcomeRemedyFor } from '../dialects/remedies.js';

/** Something that a run's telemetry left out. */
export interface Gap {
  kind:
    | 'spans'
    | 'outcome'
    | 'unread'
    | 'content'
    | 'tools'
    | 'tool-outcomes'
    | 'model-calls'
    | 'usage'
    | 'cost'
    | 'documents';
  /** What is missing, as a phrase: "the input and the answer". */
  missing: string;
  /** How to have it recorded, as a sentence. */
  remedy: string;
}

const FIELD_NAMES = { input: 'the input', answer: 'the answer', tools: 'which tools were called' } as const;
const INSTRUMENT_CLIENT = "Instrument the model's client as well as the framework.";
const OWN_TRACES = 'If its calls show as runs of their own, the framework does not pass its trace on to them.';
const LONE_TOOL = "The tool's span is a trace of its own. Put one span around the work that called it.";
const UNREAD_CALLER = "The tool's parent span failed, and nothing says what that span is. Give it a rule in a mapping.";
const LIST = new Intl.ListFormat('en-GB');

/** One gap for each reason, with all the fields that it leaves unknown. */
function unreadGapsOf(run: Run): Gap[] {
  const fields = new Map<string, string[]>();
  for (const field of ['input', 'answer', 'tools'] as const) {
    const why = whyUnread(run, field);
    if (why !== null) fields.set(why, [...(fields.get(why) ?? []), FIELD_NAMES[field]]);
  }
  return [...fields].map(([remedy, names]) => ({ kind: 'unread', missing: LIST.format(names), remedy }));
}

function missingContentOf(run: Run): string[] {
  const { input, answer, outcome, tools, messages } = run;
  // A run can stop at a tool call, with everything recorded.
  const gaveNoAnswer = outcome !== 'success' || messages.some(({ role }) => role === 'assistant' && input !== null);
  return [
    input === null && !whyUnread(run, 'input') && 'the input',
    answer === null && !gaveNoAnswer && !whyUnread(run, 'answer') && 'the answer',
    tools.some(({ args }) => args === null) && 'tool arguments',
  ].filter((part) => part !== false);
}

function usageGapOf(run: Run): Gap | false {
  const wasAnswered = run.inputTokens !== null || run.spans.some(({ role, error }) => role === 'model' && !error);
  if (wasAnswered && (run.inputTokens === null || run.outputTokens === null)) {
    const mayHaveFailed = run.outcome === 'error' && !run.spans.some(({ role, error }) => role === 'model' && error);
    const remedy = `${mayHaveFailed ? "A call may have failed with no error on its span: set the span's status. " : ''}A streamed call reports them only on request: pass stream_options with include_usage. Otherwise, instrument the model's client, and record any cached or reasoning tokens that are in a span's total.`;
    const cut = run.unread?.find(({ cause }) => cause === 'cut');
    const known = inputTokensRemedyFor(run) ?? (cut && whyUnread({ unread: [cut], spans: run.spans }, cut.field));
    return { kind: 'usage', missing: 'token counts', remedy: known ?? remedy };
  }
  if (run.inputTokens === null || run.outputTokens === null || run.cost !== null) return false;
  const remedy = `No list price is known for ${run.models.join(', ') || 'the model'}. Set gen_ai.usage.cost on its spans, in USD.`;
  return { kind: 'cost', missing: 'the cost', remedy };
}

/** What a run's telemetry did not record, and the setting that records it. Empty when nothing is missing. */
export function gapsOf(run: Run): Gap[] {
  const content = missingContentOf(run);
  const isPartial = run.completeness === 'partial';
  const hasCalls = run.spans.some(({ role }) => role === 'model');
  // Lost spans, or a loop whose calls are traces of their own, are then why its counts are unknown.
  const lostCalls = isPartial && hasCalls && run.modelCalls === null;
  const isPieceOfLoop =
    run.spans[0]?.role === 'model' && run.modelCalls === null && run.latencyMs === null && !isPartial;
  const isLoneTool = run.spans[0]?.role === 'tool' && run.spans[0].parentSpanId === null && !hasCalls;
  const isLoneSpan = run.spans.length === 1 && !hasCalls;
  const callsRemedy = isLoneTool ? LONE_TOOL : isLoneSpan ? `${INSTRUMENT_CLIENT} ${OWN_TRACES}` : INSTRUMENT_CLIENT;
  // Arguments or an input show that content is recorded. The rest of it would be on the model's spans.
  const showsContent = run.tools.length > 0 ? !content.includes('tool arguments') : isLoneSpan && run.input !== null;
  const contentRemedy = (): string => (showsContent && !hasCalls ? callsRemedy : contentRemedyFor(run));
  const gaps: (Gap | false)[] = [
    isPartial && {
      kind: 'spans',
      missing: run.outcome === null ? "the run's own span" : 'some spans',
      remedy:
        'End every span, also when its work fails, check that no batch is dropped, and flush the exporter before the process exits.',
    },
    run.outcome === null &&
      !isPartial && {
        kind: 'outcome',
        missing: 'how the run ended',
        remedy: run.spans[0]?.role === 'tool' && !hasCalls ? UNREAD_CALLER : WHY_NO_OUTCOME,
      },
    ...unreadGapsOf(run),
    content.length > 0 && {
      kind: 'content',
      missing: LIST.format(content),
      remedy: contentRemedy(),
    },
    run.modelCalls === null &&
      !lostCalls &&
      !run.scopes?.includes(ENGINE_SCOPE) && {
        kind: 'model-calls',
        missing: 'model calls',
        remedy: isPieceOfLoop
          ? 'The earlier calls of its tool loop are traces of their own. Put one span around the loop.'
          : callsRemedy,
      },
    !run.toolsVisible &&
      !isPartial &&
      !whyUnread(run, 'tools') && {
        kind: 'tools',
        missing: 'which tools were called',
        remedy: isLoneTool
          ? LONE_TOOL
          : `Give each tool call an execute_tool span, or record the model's replies.${content.length > 0 ? ` ${contentRemedy()}` : ''}`,
      },
    run.hiddenTools !== undefined && {
      kind: 'tools',
      missing: "calls of the provider's own tools",
      remedy: WHY_HIDDEN_TOOLS,
    },
    finishedCallsOf(run).some(({ error }) => error === null) && {
      kind: 'tool-outcomes',
      missing: 'whether each tool call succeeded',
      remedy: toolOutcomeRemedyFor(run),
    },
    !lostCalls && !isPieceOfLoop && usageGapOf(run),
    run.documents.some(({ text }) => text === null) && {
      kind: 'documents',
      missing: 'the text of retrieved documents',
      remedy: 'Add a content field to each entry of gen_ai.retrieval.documents.',
    },
  ];
  return gaps.filter((gap) => gap !== false);
}
