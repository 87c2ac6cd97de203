// aaa eval examples/suites/ai-sdk
// An agent built on the AI SDK. Its own telemetry is all the suite needs: there is no provider or exporter to set up.
import { budgeted, contains, EvalSuite, toolCalled } from 'aaa-eval';
import { generateText, stepCountIs, tool } from 'ai';
import { z } from 'zod';
import { model } from './scripted-model.js';

const CELSIUS: Record<string, number> = { Oslo: 4, Lima: 22 };

const weather = tool({
  description: 'The temperature in a city.',
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => CELSIUS[city] ?? null,
});

export default new EvalSuite({
  dataset: [
    { id: 'oslo', input: 'How warm is it in Oslo?', expected: '4 degrees' },
    { id: 'lima', input: 'How warm is it in Lima?', expected: '22 degrees' },
  ],
  target: ({ task }: { task: string }, { signal }) =>
    generateText({
      model,
      prompt: task,
      tools: { weather },
      stopWhen: stepCountIs(5),
      abortSignal: signal,
      experimental_telemetry: { isEnabled: true },
    }),
  metrics: [contains(), toolCalled('weather'), budgeted({ steps: 3, tokens: 200 })],
});
