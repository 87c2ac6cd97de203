// Takes the place of a provider's model, such as openai('gpt-5'), so that the example needs no key.
import { MockLanguageModelV3 } from 'ai/test';

const usage = {
  inputTokens: { total: 40, noCache: 40, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 10, text: 10, reasoning: 0 },
};

export const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const [part] = prompt.at(-1)?.content ?? [];
    if (typeof part === 'object' && part.type === 'tool-result' && part.output.type === 'json') {
      const content = [{ type: 'text' as const, text: `It is ${part.output.value} degrees.` }];
      return { content, finishReason: { unified: 'stop', raw: 'stop' }, usage, warnings: [] };
    }
    const input = JSON.stringify({ city: /in (\w+)\?/.exec(JSON.stringify(part))?.[1] });
    const content = [{ type: 'tool-call' as const, toolCallId: 'call-1', toolName: 'weather', input }];
    return { content, finishReason: { unified: 'tool-calls', raw: 'tool_calls' }, usage, warnings: [] };
  },
});
