// Format 2 of store.db.

/** `part` is the step, or the session's key. `outside_source` is empty for a metric, and else the source and the key. */
const VERDICT = `run INTEGER, subject TEXT, part TEXT, group_name TEXT, name TEXT, outside_source TEXT,
  source TEXT NOT NULL, revision INTEGER NOT NULL, scored_at REAL NOT NULL, version TEXT NOT NULL, status TEXT NOT NULL, code TEXT NOT NULL,
  value REAL, passed INTEGER, category TEXT, reason TEXT, cost REAL, tokens INTEGER, chance REAL NOT NULL,
  by_absence INTEGER, lower_is_better INTEGER NOT NULL, metric TEXT, replaces INTEGER,
  extent INTEGER, is_other_category INTEGER, author TEXT, picked INTEGER`;
const VERDICT_KEY = 'run, subject, part, group_name, name, outside_source';

/** What a run does not name is the empty text, since a key cannot be null. */
const SLICE = 'width INTEGER, bucket INTEGER, agent TEXT, service TEXT, version TEXT, label_set INTEGER';

export const CONTENTS_TABLE = 'CREATE TABLE run_contents (seq INTEGER PRIMARY KEY, json BLOB NOT NULL);';

/**
 * Every table but the runs' contents. Keys follow a run's `seq` or one of its times, so that new rows land at the end of
 * each index. Where that cannot be, the index has only rare rows, or is written in bulk.
 */
export function tablesIn(schema: 'main' | 'temp'): string {
  return `
    CREATE TABLE ${schema}.runs (
      seq INTEGER PRIMARY KEY, id TEXT NOT NULL, started_at REAL NOT NULL, agent TEXT, service TEXT, version TEXT,
      outcome TEXT, session_id TEXT, user_id TEXT, tenant TEXT, revision INTEGER NOT NULL, withdrawn INTEGER NOT NULL,
      content_revision INTEGER NOT NULL, erased INTEGER NOT NULL, arrived_at REAL NOT NULL, late_at REAL,
      model TEXT, dimensions TEXT, label_set INTEGER NOT NULL, session_key TEXT, has_failed INTEGER NOT NULL DEFAULT 0);
    CREATE UNIQUE INDEX ${schema}.runs_by_start ON runs (started_at, id);
    CREATE INDEX ${schema}.runs_by_arrival ON runs (arrived_at);
    CREATE INDEX ${schema}.runs_by_agent ON runs (agent, started_at) WHERE agent IS NOT NULL;
    CREATE INDEX ${schema}.runs_by_tenant ON runs (tenant, started_at) WHERE tenant IS NOT NULL;
    CREATE INDEX ${schema}.unsuccessful_runs ON runs (started_at) WHERE outcome <> 'success';
    CREATE INDEX ${schema}.failed_runs ON runs (started_at) WHERE has_failed;
    CREATE INDEX ${schema}.revised_runs ON runs (id) WHERE revision > 1;
    CREATE INDEX ${schema}.runs_by_session ON runs (session_key, started_at) WHERE session_key IS NOT NULL;
    CREATE INDEX ${schema}.runs_in_sessions ON runs (started_at) WHERE session_key IS NOT NULL;
    CREATE TABLE ${schema}.run_ids (
      generation INTEGER, id TEXT, seq INTEGER, PRIMARY KEY (generation, id, seq)) WITHOUT ROWID;

    CREATE TABLE ${schema}.further_owners (
      run_id TEXT NOT NULL, session_id TEXT, user_id TEXT, tenant TEXT, arrived_at REAL NOT NULL,
      is_late INTEGER NOT NULL);
    CREATE INDEX ${schema}.further_owners_by_run ON further_owners (run_id);
    CREATE INDEX ${schema}.further_owners_by_arrival ON further_owners (arrived_at);

    CREATE TABLE ${schema}.verdicts (${VERDICT}, PRIMARY KEY (${VERDICT_KEY})) WITHOUT ROWID;
    CREATE TABLE ${schema}.verdict_history (
      ${VERDICT}, PRIMARY KEY (${VERDICT_KEY}, revision, scored_at, version, status, code)) WITHOUT ROWID;

    CREATE TABLE ${schema}.session_scorings (
      run INTEGER, key TEXT, group_name TEXT, revision INTEGER, header TEXT,
      PRIMARY KEY (run, key, group_name, revision)) WITHOUT ROWID;
    CREATE INDEX ${schema}.scorings_by_session ON session_scorings (key);
    CREATE TABLE ${schema}.session_runs (
      key TEXT, run_id TEXT, read_at REAL NOT NULL, erased INTEGER NOT NULL, PRIMARY KEY (key, run_id)) WITHOUT ROWID;
    CREATE INDEX ${schema}.sessions_by_run ON session_runs (run_id);

    CREATE TABLE ${schema}.label_sets (
      id INTEGER PRIMARY KEY, day INTEGER NOT NULL, pairs TEXT NOT NULL, runs INTEGER NOT NULL, UNIQUE (day, pairs));
    CREATE TABLE ${schema}.labels (set_id INTEGER, key TEXT, label TEXT NOT NULL, PRIMARY KEY (set_id, key)) WITHOUT ROWID;
    CREATE TABLE ${schema}.run_rollups (
      ${SLICE}, outcome TEXT, count INTEGER NOT NULL,
      PRIMARY KEY (width, bucket, agent, service, version, label_set, outcome)) WITHOUT ROWID;
    CREATE TABLE ${schema}.verdict_rollups (
      ${SLICE}, group_name TEXT, name TEXT, metric_version TEXT, status TEXT, code TEXT, lower_is_better INTEGER,
      subject TEXT, source TEXT, category TEXT,
      count INTEGER NOT NULL, passes INTEGER NOT NULL, failures INTEGER NOT NULL, cost REAL NOT NULL, weight REAL NOT NULL,
      w REAL NOT NULL, wv REAL NOT NULL, ww REAL NOT NULL, wwv REAL NOT NULL, wwvv REAL NOT NULL, lowest REAL NOT NULL,
      PRIMARY KEY (width, bucket, agent, service, version, label_set, group_name, name, metric_version, status, code,
        lower_is_better, subject, source, category)) WITHOUT ROWID;

    CREATE TABLE ${schema}.outbox (
      seq INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, json TEXT NOT NULL, sent_to TEXT NOT NULL);
    CREATE INDEX ${schema}.outbox_by_run ON outbox (run);

    CREATE TABLE ${schema}.draws (id TEXT PRIMARY KEY, name TEXT NOT NULL, drawn_at REAL NOT NULL, json TEXT NOT NULL);

    CREATE TABLE ${schema}.experiments (
      seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, target TEXT, branch TEXT,
      started_at REAL NOT NULL, arrived_at REAL NOT NULL, figures TEXT NOT NULL, content TEXT);
    CREATE INDEX ${schema}.experiments_by_start ON experiments (started_at, id);
    CREATE INDEX ${schema}.experiments_by_name ON experiments (name, started_at, id);
    CREATE INDEX ${schema}.experiments_by_branch ON experiments (branch, started_at, id);
    CREATE INDEX ${schema}.experiments_by_arrival ON experiments (arrived_at);
    CREATE TABLE ${schema}.experiment_results (
      seq INTEGER PRIMARY KEY, experiment INTEGER NOT NULL, case_id TEXT NOT NULL, figures TEXT NOT NULL, content TEXT);
    CREATE INDEX ${schema}.results_by_case ON experiment_results (experiment, case_id);

    CREATE TABLE ${schema}.offsets (
      topic TEXT, partition INTEGER, next INTEGER NOT NULL, PRIMARY KEY (topic, partition)) WITHOUT ROWID;`;
}
