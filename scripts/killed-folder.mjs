// Has a build serve, be killed and leave its data folder, for the scripts that keep such a folder as a fixture.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { JUDGE_REPLY, until } from './fixture-runs.mjs';
import { startAaa } from './stack/aaa.mjs';
import { scratchFolder } from './stack/program.mjs';

/** A judge, a backend that refuses every score, and a webhook that is down. Resolves to their one address. */
export async function startPeer() {
  const statuses = { '/v1/traces': 400, '/hook': 503 };
  const peer = createServer((request, response) =>
    request.resume().on('end', () => {
      response.writeHead(statuses[request.url] ?? 200, { 'content-type': 'application/json' });
      response.end(JSON.stringify(JUDGE_REPLY));
    }),
  );
  await once(peer.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${peer.address().port}`;
}

export function killedFolder(cli, config) {
  const { folder } = scratchFolder('fixture');
  const [file, data, command] = [join(folder, 'aaa.yaml'), join(folder, 'data'), [process.execPath, resolve(cli)]];
  writeFileSync(file, JSON.stringify(config));
  return {
    folder,
    data,

    aaa: (...args) => promisify(execFile)(command[0], [command[1], ...args], { cwd: folder }),

    /** Starts a server, and kills it once `work` is done with it. */
    async serve(roles, work) {
      const server = await startAaa({ args: ['serve', '--config', file, '--roles', roles, '--data', data], command });
      async function post(path, body) {
        const response = await fetch(server.url + path, {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: typeof body === 'string' ? body : JSON.stringify(body),
        });
        if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
        return response.json();
      }
      let status;
      const reaches = (isDone) =>
        until(async () => {
          status = await server.status();
          return isDone(status);
        }).catch((cause) => {
          throw new Error(`The server did not reach ${isDone}. Its status is ${JSON.stringify(status)}`, { cause });
        });
      await work({ url: server.url, post, reaches });
      await server.stop('SIGKILL');
    },

    /** `more` is what the test needs besides the folder. */
    write(target, more) {
      const names = readdirSync(data).filter((name) => /\.db(-wal)?$/.test(name));
      const files = names.map((name) => [name, readFileSync(join(data, name))]);
      for (const [name, bytes] of files) {
        const path = [folder, process.cwd(), join(homedir(), '/')].find((each) => bytes.includes(each));
        if (path) throw new Error(`${name} holds the path ${path}.`);
      }
      const dataFolder = Object.fromEntries(files.map(([name, bytes]) => [name, bytes.toString('base64')]));
      const fixture = { config, judgeReply: JUDGE_REPLY, dataFolder, ...more };
      mkdirSync(target, { recursive: true });
      writeFileSync(join(target, 'killed-folder.json.gz'), gzipSync(JSON.stringify(fixture)));
      console.log(`Wrote ${join(target, 'killed-folder.json.gz')}.`);
    },
  };
}
