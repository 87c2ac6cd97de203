import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../core/errors.js';
import { Notice } from '../components/basics.js';

const REFRESH_MS = 5000;
/** A slow query is repeated less often, so that an open tab takes at most a tenth of the query thread. */
const REST_FACTOR = 10;
/** The server answers even a long search in parts, so one that takes this long is stuck. */
const PATIENCE_MS = 10_000;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number | null,
  ) {
    super(message);
  }
}

/** The path is relative, so the UI also works under a proxy's prefix. */
export async function request(path: string, signal?: AbortSignal, body?: object): Promise<Response> {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { signal, ...post }).catch(() => {
    throw new ApiError('The server does not answer. Check that it is still running.', null);
  });
  if (response.ok) return response;
  const { message = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
  throw new ApiError(message, response.status);
}

export async function getJson<Data>(path: string, signal: AbortSignal): Promise<Data> {
  const late = AbortSignal.timeout(PATIENCE_MS);
  try {
    return await (await request(path, AbortSignal.any([signal, late]))).json();
  } catch (error) {
    if (!late.aborted) throw error;
    throw new ApiError(
      `The server has not answered for ${PATIENCE_MS / 1000} seconds. It may be stuck or overloaded.`,
      null,
    );
  }
}

export type Loader<Data> = (path: string, signal: AbortSignal, showEarly: (data: Data) => void) => Promise<Data>;

export interface Live<Data> {
  data?: Data;
  error?: unknown;
  /** The data answers an earlier query, and is kept only so that the page does not jump. */
  isStale: boolean;
}

/** Loads a path, and again every few seconds while the tab is in view. */
export function useLive<Data>(path: string, load: Loader<Data> = getJson): Live<Data> {
  const [state, setState] = useState<{ path?: string; data?: Data; error?: unknown }>({});
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    const show = (data: Data): void => void (signal.aborted || setState({ path, data }));
    let timer = 0;
    async function refresh(isFirst: boolean): Promise<void> {
      const began = performance.now();
      let rest = 0;
      try {
        if (isFirst || !document.hidden) show(await load(path, signal, isFirst ? show : () => {}));
        rest = (performance.now() - began) * REST_FACTOR;
      } catch (error) {
        if (!signal.aborted) setState((old) => ({ path, data: old.path === path ? old.data : undefined, error }));
      }
      if (!signal.aborted) timer = window.setTimeout(refresh, Math.max(REFRESH_MS, rest), false);
    }
    void refresh(true);
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [path, load]);
  return { data: state.data, error: state.path === path ? state.error : undefined, isStale: state.path !== path };
}

export function Trouble({ of }: { of: readonly Pick<Live<unknown>, 'data' | 'error'>[] }): VNode | null {
  const { error, data } = of.find((live) => live.error) ?? {};
  if (!error) return null;
  const isSignedOut = error instanceof ApiError && error.status === 401;
  return (
    <Notice tone="bad">
      {isSignedOut ? 'This server needs its read token. ' : `${messageOf(error)} `}
      {data !== undefined && 'What is shown may be out of date. '}
      {isSignedOut && (
        <button type="button" class="link" onClick={() => location.reload()}>
          Sign in
        </button>
      )}
    </Notice>
  );
}
