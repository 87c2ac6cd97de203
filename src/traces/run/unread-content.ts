// Why a run has no input or no answer, where its spans show a reason.
import type { Unread } from '../../core/run.js';
import { placeholdersIn } from '../dialects/content/attachments.js';
import { isCutText } from '../dialects/content/cuts.js';
import { hasLostAttributes } from '../dialects/content/flattened.js';
import { isMask } from '../dialects/content/masks.js';
import { isEmpty } from '../dialects/content/payloads.js';
import { amountOf } from '../dialects/content/values.js';
import type { ModelCall } from './model-calls.js';
import type { SpanNode } from './tree.js';

const DISPUTE = { cause: 'contradiction', what: 'the words of a reply' } as const;

const NAMED_AS = {
  input: /(?:^|[._])(?:input|prompt)(?:[._](?:text|value|messages?))?$/,
  answer: /(?:^|[._])(?:response|output|completion|reply|answer)(?:[._](?:text|content|messages?))?$/i,
};

function holdsText(value: unknown): boolean {
  return typeof value === 'string' && !isEmpty(value) && !isMask(value) && amountOf(value) === null;
}

/** The first attribute whose name says that it holds the field, on spans from which nothing was read. */
function unreadOn(nodes: readonly SpanNode[], field: 'input' | 'answer'): Unread[] {
  for (const node of nodes) {
    if (field === 'input' ? node.prompt() : node.reply()) continue;
    const { attributes, spanId } = node.span;
    const what = Object.keys(attributes).find((key) => NAMED_AS[field].test(key) && holdsText(attributes[key]));
    if (what) return [{ field, cause: 'unknown_shape', spanId, what }];
  }
  return [];
}

/** The input or the answer that was read from these spans, unless it was cut. */
export function checkedText(
  field: 'input' | 'answer',
  text: string | null,
  lead: SpanNode | undefined,
  call: ModelCall | undefined,
): { text: string | null; unread: Unread[] } {
  const nodes = [...(lead ? [lead] : []), ...(call?.spans ?? [])];
  const spans = nodes.map(({ span }) => span);
  if (text !== null) {
    if (!spans[0] || !isCutText(text, spans)) return { text, unread: [] };
    return { text: null, unread: [{ field, cause: 'cut', spanId: spans[0].spanId, what: `The ${field}` }] };
  }
  for (const node of nodes) {
    const isDisputed = field === 'answer' && node.type === 'model' && node.modelReply().isDisputed;
    const fault = isDisputed ? DISPUTE : node.faultOf(field === 'input' ? 'input' : 'output');
    if (fault) return { text, unread: [{ field, spanId: node.span.spanId, ...fault }] };
  }
  const lacking = field === 'input' ? call?.prompt() === null : call?.reply() === null && call.failure() === null;
  const full = lacking ? call?.spans.find(({ span }) => hasLostAttributes(span)) : undefined;
  if (full)
    return {
      text,
      unread: [{ field, cause: 'cut', spanId: full.span.spanId, what: "A model span's list of attributes" }],
    };
  if (field === 'input' && call?.hasJoinedPrompt())
    return { text, unread: [{ field, cause: 'unknown_shape', spanId: call.node.span.spanId, what: 'The prompt' }] };
  if (field === 'input') return { text, unread: unreadOn(nodes, field) };
  return { text, unread: call && lacking ? unreadOn(call.spans, field) : [] };
}

/** An agent's span often has only the words of a message that reached the model with an image or a file. */
export function withAttachments(input: string | null, call: ModelCall | undefined): string | null {
  const sent = call?.prompt()?.findLast(({ role }) => role === 'user')?.content;
  if (input === null || !sent || sent === input || !sent.includes(input) || placeholdersIn(input).length > 0)
    return input;
  return [input, ...placeholdersIn(sent)].join('\n');
}
