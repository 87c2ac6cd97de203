// What the views of a review answer. The web UI is compiled against these types.
import type { JudgeAgreement } from '../../analysis/review/disagreements.js';
import type { ScoreId } from '../../analysis/review/score.js';

export interface ReviewScore extends ScoreId {
  isJudge: boolean;
  /** Null unless the configuration has a judge of that name. */
  rubric: string | null;
}

export interface ReviewScores {
  scores: ReviewScore[];
}

/** For a session's score, the run is the session's last. */
export interface DrawnSubject {
  id: string;
  traceId: string;
  startedAt: number;
  sessionKey?: string | null;
  sessionId?: string | null;
  tenant?: string | null;
}

export interface DrawnRuns extends ScoreId {
  runs: DrawnSubject[];
}

export interface JudgeReport extends ScoreId, JudgeAgreement {
  /** Tries the rubrics of trial.yaml on the labelled runs. */
  command: string;
}
