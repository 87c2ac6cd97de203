// What the read API answers. The web UI is compiled against these types.
import type { Reviewed } from '../../analysis/review/figures.js';
import type { Run, RunHeader } from '../../core/run.js';
import type { Subject, Verdict } from '../../core/verdict.js';
import type { Interval } from '../../statistics/intervals.js';
import type { StoredRun, StoredSession, StoredVerdict, StoreFacets } from '../../store/store.js';

export interface TraceLink {
  name: string;
  /** Holds `{traceId}`. */
  url: string;
}

export interface Setup {
  /** Why this process has no runs to show, or null if it has a store. */
  noStore: 'memory' | 'role' | null;
  links: TraceLink[];
  /** What a sender needs: nothing, the ingest token, or for that token to be set first. */
  ingest: 'open' | 'token' | 'closed';
  /** Whether whoever asks may label runs and draw them for review. */
  mayReview: boolean;
}

/** The values that occur in a range of time. */
export interface Facets {
  agent: string[];
  service: string[];
  version: string[];
  model: string[];
  dimensions: Record<string, string[]>;
  metric: string[];
  scores: StoreFacets['scores'];
  /** When the oldest and the newest stored run started, whatever the range. Null in an empty store. */
  stored: { first: number; last: number } | null;
}

export interface CategoryShare {
  name: string;
  count: number;
  /** Of the verdicts that have a category, weighted as a mean is. */
  share: number;
}

export interface Estimate {
  /** Each verdict is weighted by the inverse of its run's chance of selection. Null if all are only categories. */
  mean: number | null;
  interval: Interval | null;
  scored: number;
  failed: number;
  /** The largest first. Absent where no verdict has a category. */
  categories?: CategoryShare[];
}

export interface Series {
  /** The value of `by`. Null when runs do not name one, or the trend is not split. */
  label: string | null;
  total: Estimate & Reviewed;
  /** One for each step of the window, null where nothing was scored. */
  points: (Estimate | null)[];
}

export interface Trend {
  group: string;
  name: string;
  subject: Subject;
  total: (Estimate & Reviewed) | null;
  /** How many runs, steps or sessions have a current verdict of it, whatever its status. */
  verdicts: number;
  /** Its best value is 0, in every version of the metric within the range. */
  lowerIsBetter: boolean;
  series: Series[];
  /** How many series were left out, being neither among the newest nor among the largest. */
  moreSeries: number;
  /** Verdicts that are in no mean. */
  unscored: { status: Verdict['status']; code: string; count: number }[];
  /** Some runs had a chance of selection below 1. */
  sampled: boolean;
  /** The metric's options or source changed within the range. */
  redefined: boolean;
}

/** `count` steps of `stepMs`, in milliseconds since the epoch. */
export interface Steps {
  from: number;
  stepMs: number;
  count: number;
  /** The range that was read, in whole minutes. It may cut the first and the last step short. */
  within: { from: number; to: number };
}

export interface Overview {
  steps: Steps;
  /** For each step. A run whose outcome is unknown is not counted as unsuccessful. */
  traffic: { runs: number[]; unsuccessful: number[] };
  trends: Trend[];
  moreTrends: number;
  /** USD, on the runs of the range. */
  judgeCost: number;
}

export type BriefVerdict = Pick<
  StoredVerdict,
  'group' | 'name' | 'subject' | 'step' | 'status' | 'passed' | 'value' | 'category' | 'code' | 'reason'
>;

export interface RunRow
  extends Pick<RunHeader, 'id' | 'startedAt' | 'agent' | 'service' | 'version' | 'outcome' | 'erased'>,
    Pick<Run, 'input' | 'answer' | 'error' | 'latencyMs' | 'cost' | 'model' | 'dimensions'>,
    Pick<StoredRun, 'sessionKey'> {
  tokens: number | null;
  verdicts: BriefVerdict[];
}

export interface RunPage {
  /** Newest first. A search that takes long returns what it has so far, which may be nothing. */
  runs: RunRow[];
  /** Pass it as `before` to go on. Null when nothing older matches. */
  next: string | null;
}

export interface RunCount {
  runs: number;
  /** Counting took too long, and stopped there. */
  isPartial: boolean;
}

export type RunDetail = StoredRun;

export interface SessionRow
  extends Pick<StoredSession, 'key' | 'turns' | 'isCut'>,
    Pick<Run, 'sessionId' | 'tenant' | 'userId' | 'agent' | 'startedAt' | 'input' | 'answer'> {
  /** When its last turn started. */
  lastAt: number;
  scores: BriefVerdict[];
}

export interface SessionPage extends Pick<RunPage, 'next'> {
  /** By their latest run that matches, newest first. */
  sessions: SessionRow[];
}

export interface SessionDetail extends Pick<SessionRow, 'key' | 'sessionId' | 'tenant' | 'userId'> {
  /** Its earliest runs are left out, since it is too long. */
  isCut: boolean;
  /** Its turns in order. Only the first has its `run.history`, and none has the session's verdicts. */
  runs: RunDetail[];
  scores: StoredVerdict[];
  history: StoredVerdict[];
}

export interface DatasetFile {
  name: string;
  text: string;
  cases: number;
  /** More runs match than its limit let in. */
  hasMore: boolean;
  /** A sentence on the runs that could not become a case, or nothing. */
  skipped: string;
}
