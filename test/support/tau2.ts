// Conversations of tau2-bench (Sierra, MIT): gpt-4.1 and its fine-tune on the same tasks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

export function conversationsIn(publicData) {
  const lines = gunzipSync(readFileSync(join(publicData, 'tau2-versions/runs.jsonl.gz'))).toString();
  return lines.trim().split('\n').map(JSON.parse);
}

/** What the user said, and what the agent did next. The tools that users call are no part of it. */
export function turnsOf({ messages }) {
  const turns = [];
  const begin = (input, since) => turns.push({ input, since, tools: [], replies: [], answer: '(none)' });
  for (const message of messages) {
    const { role, content, timestamp, tool_calls: calls = [] } = message;
    if (role === 'user' && content) begin(content, timestamp);
    if (role !== 'assistant') continue;
    if (calls.length > 0 && turns.length === 0) begin('Solve the ticket.', timestamp);
    turns.at(-1)?.tools.push(...calls);
    turns.at(-1)?.replies.push(message);
    if (content && turns.length > 0) turns.at(-1).answer = content;
  }
  return turns;
}
