// Follows a guide in docs/guides as its reader would. The blocks of a guide mean this:
//
//   A block whose first line is a comment with a path   is a file to save.
//   A `diff` block                                      is an edit of the file named after "---".
//   An `sh` block                                       is a command on each line. Its comment may say "leave it running",
//                                                       "after ..." (it is repeated until it fits), "exits N" or "will differ".
//   A `text` block                                      is all that the command before it prints. "…" alone stands for any lines.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, vi } from 'vitest';
import { isFree } from '../../../scripts/stack/program.mjs';

const patiently = (check) => vi.waitFor(check, { timeout: 60_000, interval: 1000 });

export function blocksOf(guide) {
  const page = readFileSync(`docs/guides/${guide}.md`, 'utf8');
  return [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, text]) => ({ language, text }));
}

/** Without what differs each time: ids, times, durations, charts over time, and the padding that follows from them. */
function steady(output, { figuresDiffer }) {
  const text = output
    .replace(/\b[0-9a-f-]{32,}\b/g, 'ID')
    .replace(/(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d(:[\d.]+Z?)?/g, 'TIME')
    .replace(/\b[\d.]+ ?m?s\b/g, 'DURATION')
    .replace(/[▁-█·]+/g, '')
    .replace(/[ \t]+/g, ' ')
    .replace(/^ | $/gm, '')
    .trim();
  return figuresDiffer ? text.replace(/[+-]?\d+/g, '0') : text;
}

function expectOutput(printed, shown, options) {
  const [actual, expected] = [printed, shown].map((text) => steady(text, options));
  const parts = expected.split(/\n?^…$\n?/m).map((part) => part.replace(/[.*+?^${}()|[\]\\]/g, '\\$&'));
  if (!new RegExp(`^${parts.join('.*')}$`, 's').test(actual)) expect(printed).toBe(shown);
}

function edit(cwd, diff) {
  const [header, ...lines] = diff.trimEnd().split('\n');
  const path = join(cwd, header.replace('--- ', ''));
  const without = (sign) => lines.flatMap((line) => (line[0] === sign ? [] : `${line.slice(1)}\n`)).join('');
  const [before, ...after] = readFileSync(path, 'utf8').split(without('+'));
  expect(after).toHaveLength(1);
  writeFileSync(path, before + without('-') + after[0]);
}

function start(command, options) {
  // In a group of its own, so that a signal reaches what npx started, as Ctrl-C does.
  const child = spawn('bash', ['--norc', '-o', 'pipefail', '-c', `exec 2>&1\n${command}`], {
    ...options,
    detached: true,
  });
  const started = {
    printed: '',
    ended: once(child, 'close').then(([code]) => code),
    stop() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGINT');
      return started.ended;
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => {
    started.printed += text;
  });
  return started;
}

/**
 * `swaps` has what the test puts in place of the guide's ports, addresses and keys. `servers` has the port on which each
 * command that is left running will listen. Commands that match `done` have been seen to by the test.
 * Resolves to all that the commands printed.
 */
export async function follow(guide, { cwd, env, swaps, servers, done }) {
  const swappable = new RegExp(
    Object.keys(swaps)
      .map((key) => `(?<!\\d)${key.replaceAll('.', '\\.')}`)
      .join('|'),
    'g',
  );
  const blocks = blocksOf(guide).map((block) => ({
    ...block,
    text: block.text.replace(swappable, (key) => swaps[key]),
  }));
  let printed = '';
  const exported = [];
  const running = new Map();
  const run = (command) => start([...exported, command].join('\n'), { cwd, env });

  async function type(line, shown) {
    const [command, remark = ''] = line.split(/ {2,}# /);
    if (done.test(command)) return;
    if (command.startsWith('export ')) return exported.push(command);
    if (remark === 'leave it running') {
      await running.get(command)?.stop();
      const port = servers[command];
      const server = run(command === 'npx aaa serve' ? `${command} --port ${port}` : command);
      running.set(command, server);
      return patiently(async () => expect(await isFree(port), server.printed).toBe(false));
    }
    async function attempt() {
      const started = run(command);
      const code = await started.ended;
      if (shown !== undefined) expectOutput(started.printed, shown, { figuresDiffer: remark.includes('will differ') });
      expect(code, `${command}\n${started.printed}`).toBe(Number(/exits (\d+)/.exec(remark)?.[1] ?? 0));
      printed += started.printed;
    }
    await (remark.startsWith('after ') ? patiently(attempt) : attempt());
  }

  try {
    for (const [index, { language, text }] of blocks.entries()) {
      if (language === 'diff') edit(cwd, text);
      else if (language === 'sh') {
        const lines = text.trimEnd().split('\n');
        const next = blocks[index + 1];
        for (const line of lines.slice(0, -1)) await type(line);
        await type(lines.at(-1), next?.language === 'text' ? next.text : undefined);
      } else if (language !== 'text') {
        const path = join(cwd, /^(?:#|\/\/) (\S+)\n/.exec(text)[1]);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text);
      }
    }
  } finally {
    await Promise.all([...running.values()].map((server) => server.stop()));
  }
  return printed;
}
