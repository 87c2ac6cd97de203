#!/usr/bin/env node
import module from 'node:module';

// Until it has read its configuration, a server has nothing to reload, and must not die of being asked to.
if (process.argv[2] === 'serve') process.on('SIGHUP', () => {});
// From Node 22 on, what is loaded after this is compiled once and not at every start.
(module as { enableCompileCache?(): void }).enableCompileCache?.();
await import('./run-command.js');
