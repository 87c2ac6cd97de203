/** Where a server keeps its log and its store, and where the other commands look for them. */
export const DEFAULT_DATA_FOLDER = '.aaa';

/** Names a data folder that is filled from Kafka. */
export const STORE_ID_FILE = 'store-id';
/** The name of a data folder that has its log to itself. */
export const OWN_FOLDER_ID = 'local';
/** Names the log of a data folder whose runs go to ClickHouse. */
export const LOG_ID_FILE = 'log-id';

/** In a data folder, judges' replies in trials of a rubric. */
export const TRIALS_FOLDER = 'trials';
