// A run or a session as a reviewer reads it: with no score in sight.
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ScoreId } from '../../../analysis/review/score.js';
import type { Run } from '../../../core/run.js';
import type { RunDetail, SessionDetail } from '../../../server/api/shapes.js';
import type { StoredVerdict } from '../../../store/store.js';
import { useFirst } from '../../components/basics.js';
import { Conversation } from '../../components/conversation.js';
import { getJson } from '../live.js';
import { RunNotices } from '../runs/detail.js';

export interface Reading {
  runs: Run[];
  verdicts: StoredVerdict[];
}

/** That of its page, and under /api/ that of its data. */
export function pathOf({ subject }: ScoreId, { id, sessionKey }: { id: string; sessionKey?: string | null }): string {
  return subject === 'session' ? `sessions/${sessionKey}` : `runs/${id}`;
}

/** It never gives what belongs to an earlier path, which would be labelled in place of this one. */
export function useReading(path: string | undefined): { data?: Reading; error?: unknown; retry(): void } {
  const [state, setState] = useState<{ path?: string; data?: Reading; error?: unknown }>({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    if (!path) return;
    const leaving = new AbortController();
    getJson<RunDetail | SessionDetail>(path, leaving.signal).then(
      (found) => {
        const isRun = 'run' in found;
        const runs = (isRun ? [found] : found.runs).map(({ run }) => run);
        setState({ path, data: { runs, verdicts: isRun ? found.verdicts : found.scores } });
      },
      (error) => leaving.signal.aborted || setState({ path, error }),
    );
    return () => leaving.abort();
  }, [path, attempt]);
  return { ...(state.path === path && state), retry: () => setAttempt(attempt + 1) };
}

export function Turns({ runs }: Pick<Reading, 'runs'>): VNode {
  const [shown, more] = useFirst(runs, 50);
  return (
    <div class="stack">
      {shown.map((run, index) => (
        <div key={run.id} class="stack review-turn">
          {runs.length > 1 && <h3 class="muted">Turn {index + 1}</h3>}
          <RunNotices run={run} />
          <div>{!run.erased && <Conversation run={run} />}</div>
        </div>
      ))}
      {more}
    </div>
  );
}
