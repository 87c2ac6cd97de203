import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { installPythonLibrary, installPythonTools } from '../../../scripts/stack/python.mjs';
import { readSaved } from '../../../src/suites/reports/saved.js';
import { aaa } from '../../support/command.js';
import { tempFolder } from '../../support/temp.js';

/** One interpreter has the frameworks and OpenTelemetry, and the other has neither. */
export const python = await installPythonLibrary('agents');
export const barePython = await installPythonTools();

/** `tool` makes the span that a framework would. */
export const TRACED = `
import asyncio, os, sys, threading, time
from opentelemetry import trace
tracer = trace.get_tracer("test")
def tool(name):
    with tracer.start_as_current_span(name, attributes={"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}):
        pass
`;

export function suiteIn(files, suite) {
  const cases = suite.cases.map((each) => (typeof each === 'string' ? { id: each, input: each } : each));
  const yaml = stringify({ target: { python: './agent.py:answer' }, metrics: ['outcomeIs'], ...suite, cases });
  return tempFolder({ 'a.eval.yaml': yaml, ...files });
}

export async function evaluate(cwd, { args = [], env = {} } = {}) {
  const { code, stdout, stderr } = await aaa(['eval', '--save', 'report.json', ...args], {
    cwd,
    env: { AAA_PYTHON: python, ...env },
  });
  return { code, stdout, stderr, cwd, results: code < 2 ? readSaved(join(cwd, 'report.json'))[0].results : [] };
}

export const run = (agent, suite, options) => evaluate(suiteIn({ 'agent.py': agent }, suite), options);

export const toolsOf = ({ tools }) => tools?.map(({ name }) => name);

export function isRunning(pid) {
  try {
    return !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
