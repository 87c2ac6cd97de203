// A span that came over OTLP, from what Langfuse kept of it. Langfuse moves the content into an observation's input and
// output, and leaves the other attributes in its metadata, as text.
import { type Attributes, type Span, type SpanEvent, SpanKind } from '../../../core/span.js';
import { messagesOf, requestsIn } from '../../dialects/content/messages.js';
import { amountOf, asText, decoded, type Fields, isFields, listOf } from '../../dialects/content/values.js';

/** Its API cuts the values of metadata at this length, and does not say so. */
const CUT_AT = 200;
const INPUT = 'langfuse.observation.input';
const OUTPUT = 'langfuse.observation.output';

export interface Observed {
  /** The attributes under its metadata. */
  original: Fields;
  scope: string;
  type: string;
  input: string | undefined;
  output: string | undefined;
}

type Origin = Pick<Span, 'attributes' | 'events' | 'kind'>;

function attributesOf({ original, input, output }: Observed): Attributes {
  const restored = Object.entries(original).flatMap(([key, value]): [string, unknown][] => {
    if (/token|cost/.test(key) && amountOf(value) !== null) return [[key, amountOf(value)]];
    if (value === 'true' || value === 'false') return [[key, value === 'true']];
    if (typeof value !== 'string' || (value.length !== CUT_AT && [...value.slice(0, 3 * CUT_AT)].length !== CUT_AT))
      return [[key, value]];
    // What may have been cut must neither pass for whole, nor stand before content that is.
    return input !== undefined && output !== undefined ? [] : [[key, `${value}… [truncated]`]];
  });
  return Object.fromEntries(restored) as Attributes;
}

/** Messages that were events are listed as the input, and the fields of the choice are the output. */
function eventsOf({ input, output }: Observed): SpanEvent[] {
  const choice = decoded(output);
  const eventOf = (name: string, fields: Fields): SpanEvent => ({ name, timeNs: 0n, attributes: fields as Attributes });
  const sent = listOf(decoded(input)).filter((each) => isFields(each) && each.role === 'tool' && 'content' in each);
  return [
    ...(sent.length === 1 && !('tool_call_id' in (sent[0] as Fields))
      ? [eventOf('gen_ai.tool.message', sent[0] as Fields)]
      : []),
    ...(isFields(choice) && 'message' in choice ? [eventOf('gen_ai.choice', choice)] : []),
  ];
}

/** The attributes that the content came from, for the libraries whose content means something else anywhere else. */
function contentOf({ original, scope, type, input, output }: Observed): Attributes {
  const isTool = type === 'tool';
  if (scope === 'gcp.vertex.agent' && isTool) {
    const [args, result] = ['gcp.vertex.agent.tool_call_args', 'gcp.vertex.agent.tool_response'];
    return { [INPUT]: undefined, [OUTPUT]: undefined, [args]: input, [result]: output };
  }
  if (scope === 'gcp.vertex.agent' && output?.includes('"usage_metadata"'))
    return { 'gcp.vertex.agent.llm_response': output };
  if (scope === 'langsmith') return { 'gen_ai.prompt': input, 'gen_ai.completion': output };
  if (original['ai.operationId'] !== undefined && type === 'generation') {
    const [first] = output?.startsWith('[') ? listOf(decoded(output)) : [];
    return isFields(first) && 'toolName' in first ? { [OUTPUT]: undefined, 'ai.response.toolCalls': output } : {};
  }
  if (scope.endsWith('llama_index') && type === 'generation' && output?.startsWith('assistant: ')) {
    // The reply as it prints, without its tool calls.
    const content = output.slice('assistant: '.length);
    return { [OUTPUT]: content === 'None' ? undefined : content };
  }
  // OpenInference gives each of its two values a media type, which stays behind.
  if (original['input.mime_type'] !== undefined) return { 'input.value': input, 'output.value': output };
  if (scope.startsWith('strands') && isTool) {
    const [call] = requestsIn(messagesOf(input) ?? []);
    return call ? { 'gen_ai.tool.call.arguments': asText(call.args) } : {};
  }
  // Its `request_data` has the model and no messages, where those have attributes of their own.
  if (original.request_data !== undefined && type === 'generation') return { input };
  return {};
}

export function originOf(observed: Observed): Origin {
  const { original, scope, type, input, output } = observed;
  const isStrands = scope.startsWith('strands');
  return {
    attributes: { ...attributesOf(observed), [INPUT]: input, [OUTPUT]: output, ...contentOf(observed) },
    events: isStrands ? eventsOf(type === 'tool' ? observed : { ...observed, input: undefined }) : [],
    // The kind is lost. A server's span with no client's beside it still counts as the call.
    kind: original['mcp.method.name'] !== undefined && /\bmcp\b/.test(scope) ? SpanKind.server : SpanKind.internal,
  };
}
