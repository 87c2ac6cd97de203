// Ollama's chat.
import { usageOf } from '../scenarios.mjs';

export function ollamaChat({ text = '', calls = [] }, turn, { model }) {
  const { input, output } = usageOf(turn);
  const toolCalls = calls.map(({ name, args }) => ({ function: { name, arguments: args } }));
  const tool_calls = calls.length > 0 ? toolCalls : undefined;
  const end = { done: true, done_reason: 'stop', prompt_eval_count: input, eval_count: output };
  const chunk = (message, rest = { done: false }) => ({ model, message: { role: 'assistant', ...message }, ...rest });
  return {
    whole: chunk({ content: text, tool_calls }, end),
    events: [
      chunk({ content: text.slice(0, 4) }),
      chunk({ content: text.slice(4), tool_calls }),
      chunk({ content: '' }, end),
    ],
  };
}
