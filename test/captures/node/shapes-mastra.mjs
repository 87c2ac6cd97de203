import { setTimeout as sleep } from 'node:timers/promises';
import { openai } from '@ai-sdk/openai';
import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { PromptInjectionDetector } from '@mastra/core/processors';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import { MCPClient } from '@mastra/mcp';
import { Memory } from '@mastra/memory';
import { Observability } from '@mastra/observability';
import { OtelExporter } from '@mastra/otel-exporter';
import { z } from 'zod';
import { MODEL } from './common.mjs';
import { MCP_SERVER, playShapes, ROLES } from './shapes-common.mjs';

const model = openai.chat(MODEL);
const custom = { endpoint: `${process.env.CAPTURE_URL}/v1/traces`, protocol: 'http/protobuf' };
const exporter = new OtelExporter({ provider: { custom } });
const observability = new Observability({ configs: { otel: { serviceName: 'travel', exporters: [exporter] } } });
const mastra = new Mastra({ storage: new InMemoryStore(), logger: false, observability });

function agent(id, options) {
  const { instructions } = ROLES[id];
  const tools = Object.fromEntries(Object.values(ROLES[id].tools).map((tool) => [tool.id, createTool(tool)]));
  return new Agent({ id, name: id, description: instructions, instructions, model, tools, ...options });
}

/** Only what is registered is traced. */
function registered(member) {
  const key = crypto.randomUUID();
  mastra.addAgent(member, key);
  return mastra.getAgent(key);
}

const chat = async (member, question, options) => (await registered(member).generate(question, options)).text;
const inThread = (thread) => ({ memory: { thread, resource: 'user-1' } });

async function ask(id, prompt, tracingContext) {
  const { schema } = ROLES[id];
  const result = await registered(agent(id)).generate(prompt, {
    tracingContext,
    structuredOutput: schema && { schema },
  });
  return schema ? result.object : result.text;
}

const SCHEMAS = { inputSchema: z.looseObject({}), outputSchema: z.looseObject({}) };
const step = (id, execute) =>
  createStep({
    id,
    ...SCHEMAS,
    execute: ({ inputData, tracingContext }) => execute(inputData, (name, prompt) => ask(name, prompt, tracingContext)),
  });
const answering = (id, promptOf = (data) => data.question) =>
  step(id, async (data, ask) => ({ answer: await ask(id, promptOf(data)) }));

const workflow = (id, build) => async (question) => {
  mastra.addWorkflow(build(createWorkflow({ id, ...SCHEMAS })).commit(), id);
  const run = await mastra.getWorkflow(id).createRun();
  const { result, error } = await run.start({ inputData: { question } });
  return result ?? error;
};

const classify = step('classify', async ({ question }, ask) => ({ question, ...(await ask('classifier', question)) }));
const specialist = (id) => [async ({ inputData }) => inputData.label === id, answering(id)];
const merge = answering('editor', ({ forecaster, calculator }) => `${forecaster.answer}\n${calculator.answer}`);
const write = answering('editor', ({ answer }) => answer);
const revise = step('revise', async ({ question, feedback = '' }, ask) => {
  const answer = await ask('writer', `${question} ${feedback}`.trim());
  return { question, answer, ...(await ask('critic', answer)) };
});

await playShapes(
  {
    router: workflow('router', (flow) => flow.then(classify).branch(['forecaster', 'calculator'].map(specialist))),
    pipeline: workflow('pipeline', (flow) => flow.then(answering('forecaster')).then(write)),
    'fan-out': workflow('fan-out', (flow) =>
      flow.parallel([answering('forecaster'), answering('calculator')]).then(merge),
    ),
    reviewer: workflow('reviewer', (flow) => flow.dountil(revise, async ({ inputData }) => inputData.valid)),
    'input-guard': (question) =>
      chat(agent('travel', { inputProcessors: [new PromptInjectionDetector({ model })] }), question),
    async 'follow-up'(questions) {
      const travel = agent('travel', { memory: new Memory() });
      const answers = [];
      for (const question of questions.split('\n')) answers.push(await chat(travel, question, inThread('session-1')));
      return answers;
    },
    async mcp(question) {
      const client = new MCPClient({ servers: { travel: MCP_SERVER } });
      return chat(agent('travel', { tools: await client.listTools() }), question).finally(() => client.disconnect());
    },
    async 'after-answer'(question) {
      const memory = new Memory({ options: { generateTitle: true } });
      const answer = await chat(agent('travel', { memory }), question, inThread('session-2'));
      // The title is written in the background.
      return sleep(1000, answer);
    },
    team(question) {
      const agents = { forecaster: agent('forecaster'), calculator: agent('calculator') };
      return chat(agent('supervisor', { agents }), question);
    },
  },
  () => exporter.flush(),
);
