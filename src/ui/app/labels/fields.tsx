// What the review page and the pages of a run and a session share to give a label.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { request } from '../live.js';

const PATIENCE_MS = 30_000;

const RESULTS = {
  pass: { passed: true },
  fail: { passed: false },
  skip: { skipped: true },
  undo: { withdrawn: true },
};
export type Answer = keyof typeof RESULTS;

export interface Label {
  /** A run's id, or `session-KEY`. */
  runId: string;
  name: string;
  /** That of the score, where several have this name. */
  group?: string;
  author: string;
  reason: string;
}

export async function post<Data>(path: string, body: object): Promise<Data> {
  return (await request(path, AbortSignal.timeout(PATIENCE_MS), body)).json();
}

export async function sendLabel({ author, reason, ...label }: Label, answer: Answer): Promise<void> {
  const texts = { author: author.trim(), reason: answer === 'undo' ? '' : reason.trim() };
  await post('scores', { ...label, ...texts, ...RESULTS[answer], source: 'reviewer' });
}

/** State that outlasts the page, where the browser allows that. */
export function useRemembered<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState<Value>(() => {
    try {
      return JSON.parse(localStorage.getItem(`aaa.${key}`) ?? '');
    } catch {
      return initial;
    }
  });
  function remember(next: Value): void {
    setValue(next);
    try {
      localStorage.setItem(`aaa.${key}`, JSON.stringify(next));
    } catch {
      // It then lasts as long as the page.
    }
  }
  return [value, remember];
}

export function useAuthor(): [author: string, field: VNode] {
  const [author, setAuthor] = useRemembered('reviewer', '');
  return [
    author,
    <label class="field">
      <span>Your name</span>
      <input
        name="author"
        value={author}
        maxLength={200}
        placeholder="Optional"
        autocomplete="name"
        onInput={({ currentTarget }) => setAuthor(currentTarget.value)}
        onKeyDown={({ key, currentTarget }) => (key === 'Enter' || key === 'Escape') && currentTarget.blur()}
      />
    </label>,
  ];
}

/** Enter and Escape leave it, so that the next key can be the answer. */
export function Comment({ text, onInput, hint }: { text: string; onInput(text: string): void; hint?: VNode }): VNode {
  function leave(event: KeyboardEvent): void {
    if (event.isComposing || !(event.key === 'Escape' || (event.key === 'Enter' && !event.shiftKey))) return;
    event.preventDefault();
    (event.currentTarget as HTMLElement).blur();
  }
  return (
    <label class="field">
      <span>Comment {hint}</span>
      <textarea
        name="comment"
        rows={2}
        dir="auto"
        value={text}
        maxLength={2000}
        placeholder="Why? This helps to mend the judge."
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
        onKeyDown={leave}
      />
    </label>
  );
}

export interface Work {
  isBusy: boolean;
  error?: unknown;
  /** Does nothing while earlier work is under way, so that a double press is one answer. */
  run(work: () => Promise<void>): void;
}

export function useWork(): Work {
  const [state, setState] = useState<Omit<Work, 'run'>>({ isBusy: false });
  const [lock] = useState({ isHeld: false });
  async function run(work: () => Promise<void>): Promise<void> {
    if (lock.isHeld) return;
    lock.isHeld = true;
    setState({ isBusy: true });
    const error = await work().catch((thrown) => thrown);
    lock.isHeld = false;
    setState({ isBusy: false, error });
  }
  return { ...state, run };
}
