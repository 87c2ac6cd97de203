// OpenAI's Chat Completions and Responses.
import { callId, countsOf, quoted, SEALED } from './common.mjs';

/** As long as a real one, by which a reader can tell a call that the provider ran. */
const itemId = (kind, id) => `${kind}_${String(id).replace('_', 'a').padStart(48, '0')}`;

const argumentsOf = (args) => (typeof args === 'string' ? args : JSON.stringify(args));

export function chatCompletion(reply, turn, { model }) {
  const { text = null, calls = [], cut, filtered, thought } = reply;
  const { input, cached, output, reasoning } = countsOf(reply, turn);
  const toolCalls = calls.map(({ name, args, id }, index) => ({
    index,
    id: id ?? callId(turn, index),
    type: 'function',
    function: { name, arguments: argumentsOf(args) },
  }));
  const message = { role: 'assistant', content: text, tool_calls: calls.length > 0 ? toolCalls : undefined };
  const finish_reason = filtered ? 'content_filter' : cut ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop';
  const head = { id: `chatcmpl-${reply.id ?? turn}`, created: 1, model };
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cached },
    completion_tokens_details: thought && { reasoning_tokens: reasoning },
  };
  const chunk = (choices, rest) => ({ ...head, object: 'chat.completion.chunk', choices, ...rest });
  const piece = (delta) => chunk([{ index: 0, delta, finish_reason: null }]);
  const choice = { index: 0, message: { ...message, reasoning_content: thought }, finish_reason };
  return {
    whole: { ...head, object: 'chat.completion', choices: [choice], usage },
    events: [
      ...(thought ? [piece({ role: 'assistant', content: null, reasoning_content: thought })] : []),
      piece({ ...message, content: text?.slice(0, 4) }),
      piece({ content: text?.slice(4) }),
      chunk([{ index: 0, delta: {}, finish_reason }]),
      chunk([], { usage }),
    ],
  };
}

const HOSTED_ITEMS = {
  search: ({ args: { query } }, id) => [
    {
      type: 'web_search_call',
      id: itemId('ws', id),
      status: 'completed',
      action: { type: 'search', query, queries: [query] },
    },
  ],
  code: ({ args: { code }, result }, id, { include }) => [
    {
      type: 'code_interpreter_call',
      id: itemId('ci', id),
      status: 'completed',
      container_id: `cntr_${id}`,
      code,
      outputs: include?.includes('code_interpreter_call.outputs') ? [{ type: 'logs', logs: result }] : null,
    },
  ],
  mcp: ({ name, args, server, result }, id) => [
    {
      type: 'mcp_list_tools',
      id: `mcpl_${id}`,
      server_label: server,
      tools: [
        { name, description: 'Delete a booking.', input_schema: { type: 'object' }, annotations: { read_only: false } },
      ],
    },
    {
      type: 'mcp_call',
      id: itemId('mcp', id),
      status: 'completed',
      server_label: server,
      name,
      arguments: argumentsOf(args),
      output: result,
      error: null,
      approval_request_id: null,
    },
  ],
};

function messageItem({ text, filtered, hosted }, id, status) {
  const said = { type: 'output_text', text, annotations: [], logprobs: [] };
  if (hosted?.kind === 'search') {
    const { url, title } = hosted.result;
    const [start_index, end_index] = quoted(text, hosted.result);
    said.annotations.push({ type: 'url_citation', url, title, start_index, end_index });
  }
  const content = [filtered ? { type: 'refusal', refusal: 'I cannot help with that.' } : said];
  return { type: 'message', id: `msg_${id}`, role: 'assistant', status, content };
}

function reasoningItem(text, id, { include }) {
  const encrypted_content = include?.includes('reasoning.encrypted_content') ? SEALED : undefined;
  return { type: 'reasoning', id: `rs_${id}`, summary: [{ type: 'summary_text', text }], encrypted_content };
}

/** For each kind of item that arrives in pieces: what it starts without, and the events that fill that in. */
const PIECES = {
  reasoning: ({ summary: [part] }) => [
    { summary: [] },
    ...[
      { type: 'response.reasoning_summary_part.added', part: { ...part, text: '' } },
      { type: 'response.reasoning_summary_text.delta', delta: part.text },
      { type: 'response.reasoning_summary_text.done', text: part.text },
      { type: 'response.reasoning_summary_part.done', part },
    ].map((event) => ({ ...event, summary_index: 0 })),
  ],
  message: ({ content: [part] }) => [
    { status: 'in_progress', content: [] },
    ...[
      { type: 'response.content_part.added', part: { ...part, text: '' } },
      { type: 'response.output_text.delta', delta: part.text.slice(0, 4), logprobs: [] },
      { type: 'response.output_text.delta', delta: part.text.slice(4), logprobs: [] },
      { type: 'response.output_text.done', text: part.text, logprobs: [] },
      { type: 'response.content_part.done', part },
    ].map((event) => ({ ...event, content_index: 0 })),
  ],
  function_call: (item) => [
    { status: 'in_progress', arguments: '' },
    { type: 'response.function_call_arguments.delta', delta: item.arguments },
    { type: 'response.function_call_arguments.done', arguments: item.arguments },
  ],
};

function piecesOf(item, output_index) {
  const [empty, ...events] = PIECES[item.type]?.(item) ?? [];
  return [
    { type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
    ...events.map((event) => ({ ...event, item_id: item.id, output_index })),
  ];
}

/** A `detailed` reply repeats the request's settings and streams every item in pieces, as the real API does. */
export function response(reply, turn, request) {
  const { text, calls = [], namespace, cut, broken, thought, hosted, custom, detailed, id = turn } = reply;
  const { input, cached, output, reasoning } = countsOf(reply, turn);
  const status = cut ? 'incomplete' : 'completed';
  const items = [
    ...(thought ? [reasoningItem(thought, id, request)] : []),
    ...(hosted ? HOSTED_ITEMS[hosted.kind](hosted, id, request) : []),
    ...(text === undefined ? [] : [messageItem(reply, id, status)]),
    ...calls.map((call, index) => ({
      type: custom ? 'custom_tool_call' : 'function_call',
      id: `${custom ? 'ctc' : 'fc'}_${id}_${index}`,
      call_id: call.id ?? callId(turn, index),
      namespace,
      name: call.name,
      [custom ? 'input' : 'arguments']: argumentsOf(call.args),
      status: 'completed',
    })),
  ];
  const usage = {
    input_tokens: input,
    output_tokens: output,
    total_tokens: input + output,
    input_tokens_details: { cached_tokens: cached, cache_write_tokens: detailed && 0 },
    output_tokens_details: { reasoning_tokens: reasoning },
  };
  const { model, tools = [], instructions = null, previous_response_id = null } = request;
  const repeated = detailed && { tools, instructions, previous_response_id, reasoning: request.reasoning };
  const head = { id: `resp_${id}`, object: 'response', created_at: 1, model, tools: [], tool_choice: 'auto' };
  const unset = {
    error: null,
    incomplete_details: null,
    instructions: null,
    metadata: null,
    temperature: null,
    top_p: null,
  };
  const whole = { ...head, ...unset, ...repeated, parallel_tool_calls: true, status, output: items, usage };
  if (cut) whole.incomplete_details = { reason: 'max_output_tokens' };
  const events = [
    { type: 'response.created', response: { ...head, ...repeated, status: 'in_progress', output: [] } },
    ...items.flatMap((item, output_index) => [
      ...(detailed ? piecesOf(item, output_index) : []),
      { type: 'response.output_item.done', item, output_index },
    ]),
    { type: 'response.completed', response: whole },
  ];
  if (broken) {
    const at = { item_id: items[0].id, output_index: 0, content_index: 0 };
    const [added] = piecesOf(items[0], 0);
    events.splice(1, 0, added, { type: 'response.output_text.delta', ...at, delta: text, logprobs: [] });
  }
  return { whole, events: events.map((event, sequence_number) => ({ ...event, sequence_number })) };
}
