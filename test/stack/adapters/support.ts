import { FakeLLMClient } from '../../../src/llm/fake.js';

export { installPythonLibrary, installPythonTools } from '../../../scripts/stack/python.mjs';
export { caseWith, standIn, verdictOf } from '../../adapters/support.js';

/** Replies by the title of the schema that the library asks for. */
export function scriptedJudge(replies, options) {
  const prompts = [];
  const llm = new FakeLLMClient(({ messages, responseFormat }) => {
    const { title } = responseFormat.schema;
    if (!(title in replies)) throw new Error(`The script has no ${title}.`);
    prompts.push(messages[0].content);
    const reply = typeof replies[title] === 'function' ? replies[title](messages[0].content) : replies[title];
    return typeof reply === 'string' || reply.finishReason ? reply : JSON.stringify(reply);
  }, options);
  return Object.assign(llm, { prompts });
}

/** Settings that invite every library to report home, and send whatever it then sends to `url`. */
export function temptations(url) {
  const proxies = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'http_proxy', 'https_proxy', 'all_proxy'];
  return {
    ...Object.fromEntries([...proxies, 'OPENAI_BASE_URL', 'CONFIDENT_BASE_URL'].map((name) => [name, url])),
    NO_PROXY: '',
    no_proxy: '',
    OPENAI_API_KEY: 'key',
    CONFIDENT_API_KEY: 'key',
    DEEPEVAL_TELEMETRY_OPT_OUT: '0',
    DEEPEVAL_UPDATE_WARNING_OPT_IN: '1',
    RAGAS_DO_NOT_TRACK: 'false',
  };
}
