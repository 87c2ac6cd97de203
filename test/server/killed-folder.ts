import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { project } from '../support/command.js';

/** What scripts/killed-folder.mjs wrote for a version of the formats. */
export function killedFolderOf(version) {
  return JSON.parse(gunzipSync(readFileSync(`test/fixtures/version-${version}/killed-folder.json.gz`)));
}

/**
 * Gives the options for commands on that folder, whose clock goes on from `time`. What they send to the first of `ports`
 * reaches the second, since an alert whose webhook is changed starts afresh.
 */
export function unpacked({ config, dataFolder }, time, ports = []) {
  const files = Object.entries(dataFolder).map(([name, bytes]) => [`.aaa/${name}`, Buffer.from(bytes, 'base64')]);
  const then = `
    const { now } = Date;
    Date.now = () => now() + ${time - Date.now()};
    const [from, to] = ${JSON.stringify(ports)};
    const { prototype } = require('node:net').Socket;
    const { connect } = prototype;
    prototype.connect = function (...given) {
      const [options] = given.flat();
      if (from && String(options.port) === from) options.port = to;
      return connect.apply(this, given);
    };`;
  const cwd = project(config, { ...Object.fromEntries(files), 'then.cjs': then });
  return { cwd, env: { NODE_OPTIONS: '--require ./then.cjs' } };
}
