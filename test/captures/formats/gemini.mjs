// Gemini's generateContent.
import { countsOf, quoted, SEALED } from './common.mjs';

const HOSTED_RESULT_TOKENS = 23;

function groundingOf(text, { args, result }) {
  const [startIndex, endIndex] = quoted(text, result);
  return {
    webSearchQueries: [args.query],
    groundingChunks: [{ web: { uri: result.url, title: result.title } }],
    groundingSupports: [{ segment: { startIndex, endIndex, text: result.quote }, groundingChunkIndices: [0] }],
  };
}

const codeParts = ({ args, result }) => [
  { executableCode: { language: 'PYTHON', code: args.code } },
  { codeExecutionResult: { outcome: 'OUTCOME_OK', output: result } },
];

export function geminiContent(reply, turn, { model }) {
  const { text, calls = [], thought, hosted, id = turn } = reply;
  const { input, cached, output, reasoning } = countsOf(reply, turn);
  const functionCalls = calls.map(({ name, args }) => ({
    functionCall: { name, args },
    thoughtSignature: thought && SEALED,
  }));
  const leading = [
    ...(thought ? [{ text: thought, thought: true }] : []),
    ...(hosted?.kind === 'code' ? codeParts(hosted) : []),
  ];
  // Gemini counts thoughts apart from the reply, and what its own tools return apart from the prompt.
  const usageMetadata = {
    promptTokenCount: hosted ? input - HOSTED_RESULT_TOKENS : input,
    toolUsePromptTokenCount: hosted && HOSTED_RESULT_TOKENS,
    cachedContentTokenCount: cached,
    candidatesTokenCount: output - reasoning,
    thoughtsTokenCount: thought && reasoning,
    totalTokenCount: input + output,
  };
  const chunk = (parts, ending, rest) => ({
    candidates: [{ index: 0, content: { role: 'model', parts }, ...ending }],
    modelVersion: model,
    responseId: `resp_${id}`,
    ...rest,
  });
  const ending = {
    finishReason: 'STOP',
    groundingMetadata: hosted?.kind === 'search' ? groundingOf(text, hosted) : undefined,
  };
  const said = (words) => (words ? [{ text: words }] : []);
  const last = (parts) => chunk([...parts, ...functionCalls], ending, { usageMetadata });
  return {
    whole: last([...leading, ...said(text)]),
    events: [...[...leading, ...said(text?.slice(0, 4))].map((part) => chunk([part])), last(said(text?.slice(4)))],
  };
}
