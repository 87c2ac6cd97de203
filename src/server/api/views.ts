// The views of the API, by path under /api/ and by method. Each is loaded when it is first asked for.
import type { View } from './view.js';

export type Method = 'GET' | 'POST';

function query(name: 'facets' | 'overview' | 'runs' | 'run' | 'count' | 'sessions' | 'session'): () => Promise<View> {
  return async () => {
    const { Queries } = await import('./queries.js');
    return ({ store, config, clock }, request) => new Queries(store, config, clock)[name](request.query, request.id);
  };
}

export const VIEWS: Record<string, Partial<Record<Method, () => Promise<View>>>> = {
  facets: { GET: query('facets') },
  failures: { GET: async () => (await import('./failures.js')).failuresView },
  overview: { GET: query('overview') },
  runs: { GET: query('runs') },
  'runs/:id': { GET: query('run') },
  compare: { GET: async () => (await import('./compare.js')).compareView },
  count: { GET: query('count') },
  sessions: { GET: query('sessions') },
  'sessions/:id': { GET: query('session') },
  review: {
    GET: async () => (await import('./review.js')).scoresView,
    POST: async () => (await import('./review.js')).drawView,
  },
  experiments: {
    GET: async () => (await import('./experiments.js')).listView,
    POST: async () => (await import('./experiments.js')).keepView,
  },
  'experiments/case': { GET: async () => (await import('./experiments.js')).caseView },
  'experiments/:id': { GET: async () => (await import('./experiments.js')).detailView },
  agreement: { GET: async () => (await import('./review.js')).agreementView },
};
