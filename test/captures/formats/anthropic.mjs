// Anthropic's Messages.
import { callId, countsOf, quoted, SEALED } from './common.mjs';

const HOSTED_RESULTS = {
  search: ({ url, title }) => ({
    type: 'web_search_tool_result',
    content: [{ type: 'web_search_result', url, title, encrypted_content: SEALED, page_age: null }],
  }),
  code: (stdout) => ({
    type: 'bash_code_execution_tool_result',
    content: { type: 'bash_code_execution_result', stdout, stderr: '', return_code: 0, content: [] },
  }),
  mcp: (text) => ({ type: 'mcp_tool_result', is_error: false, content: [{ type: 'text', text }] }),
};

function hostedBlocks({ kind, name, args, server, result }, replyId) {
  const [type, id] = server ? ['mcp_tool_use', `mcptoolu_${replyId}`] : ['server_tool_use', `srvtoolu_${replyId}`];
  return [
    { type, id, name, input: args, server_name: server },
    { ...HOSTED_RESULTS[kind](result), tool_use_id: id },
  ];
}

/** A citation belongs to a whole block, so the text is split around the words that have one. */
function textBlocks(text, hosted) {
  if (hosted?.kind !== 'search') return [{ type: 'text', text }];
  const { url, title, quote } = hosted.result;
  const [start, end] = quoted(text, hosted.result);
  const citation = { type: 'web_search_result_location', url, title, cited_text: quote, encrypted_index: SEALED };
  return [
    { type: 'text', text: text.slice(0, start) },
    { type: 'text', text: quote, citations: [citation] },
    { type: 'text', text: text.slice(end) },
  ];
}

/** What a block starts without, and the deltas that fill that in. A result arrives whole. */
function piecesOf({ text, thinking, signature, input }) {
  if (text) return [{ text: '' }, { type: 'text_delta', text }];
  if (input) return [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(input) }];
  if (!thinking) return [];
  return [
    { thinking: '', signature: '' },
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  ];
}

function blockEvents(block, index) {
  const [empty, ...deltas] = piecesOf(block);
  return [
    { type: 'content_block_start', index, content_block: { ...block, ...empty } },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
}

export function anthropicMessage(reply, turn, { model }) {
  const { text, calls = [], thought, hosted, detailed, id = turn } = reply;
  const { input, cached, written, output, reasoning } = countsOf(reply, turn);
  const content = [
    ...(thought ? [{ type: 'thinking', thinking: thought, signature: SEALED }] : []),
    ...(hosted ? hostedBlocks(hosted, id) : []),
    ...(text ? textBlocks(text, hosted) : []),
    ...calls.map(({ name, args }, index) => ({ type: 'tool_use', id: callId(turn, index), name, input: args })),
  ];
  const stop_reason = calls.length > 0 ? 'tool_use' : 'end_turn';
  const usage = {
    input_tokens: input - cached - written,
    cache_read_input_tokens: cached,
    output_tokens: output,
    cache_creation_input_tokens: detailed && written,
    cache_creation: detailed && { ephemeral_5m_input_tokens: written, ephemeral_1h_input_tokens: 0 },
    server_tool_use: hosted && { web_search_requests: hosted.kind === 'search' ? 1 : 0, web_fetch_requests: 0 },
  };
  const finalUsage = { ...usage, output_tokens_details: thought && { thinking_tokens: reasoning } };
  const head = { id: `msg_${id}`, type: 'message', role: 'assistant', model, usage: finalUsage };
  return {
    whole: { ...head, content, stop_reason },
    events: [
      { type: 'message_start', message: { ...head, content: [], usage: { ...usage, output_tokens: 0 } } },
      ...content.flatMap(blockEvents),
      { type: 'message_delta', delta: { stop_reason }, usage: { ...finalUsage, cache_creation: undefined } },
      { type: 'message_stop' },
    ],
  };
}
