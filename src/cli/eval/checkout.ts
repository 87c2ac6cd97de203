// Which code a suite is run on. Git knows best, but CI checks out a commit without its branch, or has no git at all.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Checkout } from '../../analysis/experiments/shapes.js';

/** Of GitLab, CircleCI, Buildkite, Bitbucket and Jenkins. A pull request's own branch comes first. */
const BRANCHES =
  'CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_COMMIT_BRANCH CIRCLE_BRANCH BUILDKITE_BRANCH BITBUCKET_BRANCH CHANGE_BRANCH BRANCH_NAME';
const COMMITS = 'GITHUB_SHA CI_COMMIT_SHA CIRCLE_SHA1 BUILDKITE_COMMIT BITBUCKET_COMMIT GIT_COMMIT';

function firstOf(names: string, env: NodeJS.ProcessEnv): string | null {
  return names.split(' ').reduce<string | null>((found, name) => found ?? (env[name]?.trim() || null), null);
}

/** Null for a tag, and for the ref that merges a pull request. */
function gitHubBranch({ GITHUB_HEAD_REF, GITHUB_REF, GITHUB_REF_NAME }: NodeJS.ProcessEnv): string | null {
  return GITHUB_HEAD_REF || (GITHUB_REF ? /^refs\/heads\/(.+)/.exec(GITHUB_REF)?.[1] : GITHUB_REF_NAME) || null;
}

/** Untracked files do not count, since reports and data folders are among them. */
async function gitStatus(): Promise<string | null> {
  const args = ['--no-optional-locks', 'status', '--porcelain=v2', '--branch', '--untracked-files=no'];
  const status = promisify(execFile)('git', args, { timeout: 30_000, maxBuffer: 2 ** 26 });
  return status.then(
    ({ stdout }) => stdout,
    () => null,
  );
}

export async function currentCheckout(env = process.env): Promise<Checkout> {
  const status = await gitStatus();
  const commit = /^# branch\.oid ([\da-f]+)$/m.exec(status ?? '')?.[1];
  const branch = /^# branch\.head (?!\(detached\)$)(.+)$/m.exec(status ?? '')?.[1];
  return {
    commit: commit ?? firstOf(COMMITS, env),
    branch: branch ?? gitHubBranch(env) ?? firstOf(BRANCHES, env),
    dirty: status === null ? null : /^[^#\n]/m.test(status),
  };
}
