// Bedrock's Converse.
import { crc32 } from 'node:zlib';
import { callId, countsOf, SEALED } from './common.mjs';

function deltasOf({ text, toolUse, reasoningContent }) {
  if (text) return [{ text }];
  if (toolUse) return [{ toolUse: { input: JSON.stringify(toolUse.input) } }];
  const { text: thought, signature } = reasoningContent.reasoningText;
  return [{ reasoningContent: { text: thought } }, { reasoningContent: { signature } }];
}

function blockEvents(block, contentBlockIndex) {
  const start = { toolUse: { ...block.toolUse, input: undefined } };
  return [
    ...(block.toolUse ? [['contentBlockStart', { contentBlockIndex, start }]] : []),
    ...deltasOf(block).map((delta) => ['contentBlockDelta', { contentBlockIndex, delta }]),
    ['contentBlockStop', { contentBlockIndex }],
  ];
}

export function converse(reply, turn) {
  const { text, calls = [], thought, detailed } = reply;
  const { input, cached, written, output } = countsOf(reply, turn);
  const content = [
    ...(thought ? [{ reasoningContent: { reasoningText: { text: thought, signature: SEALED } } }] : []),
    ...(text ? [{ text }] : []),
    ...calls.map(({ name, args }, index) => ({ toolUse: { toolUseId: callId(turn, index), name, input: args } })),
  ];
  const stopReason = calls.length > 0 ? 'tool_use' : 'end_turn';
  const usage = {
    inputTokens: input - cached - written,
    cacheReadInputTokens: cached,
    cacheWriteInputTokens: detailed && written,
    outputTokens: output,
    totalTokens: input + output,
  };
  const metadata = { usage, metrics: { latencyMs: 1 } };
  return {
    whole: { output: { message: { role: 'assistant', content } }, stopReason, ...metadata },
    events: [
      ['messageStart', { role: 'assistant' }],
      ...content.flatMap(blockEvents),
      ['messageStop', { stopReason }],
      ['metadata', metadata],
    ],
  };
}

/** One event of an AWS event stream: two lengths, text headers and a payload, with a checksum after each half. */
export function awsFrame([type, payload]) {
  const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const checked = (...parts) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);
  const header = (name, value) =>
    String.fromCharCode(name.length) + name + String.fromCharCode(7, 0, value.length) + value;
  const headers = Buffer.from(header(':message-type', 'event') + header(':event-type', type));
  const body = Buffer.from(JSON.stringify(payload));
  return checked(checked(uint32(headers.length + body.length + 16), uint32(headers.length)), headers, body);
}
