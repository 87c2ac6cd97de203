import { Assembler } from '../../src/traces/assembly/assembler.js';
import { DEFAULT_ASSEMBLY } from '../../src/traces/assembly/options.js';

/** The last revision of each run that was not withdrawn, as the first would look, in order of id. */
export function currentRuns(runs) {
  const latest = [...new Map(runs.map((run) => [run.id, run])).values()].filter(({ withdrawn }) => !withdrawn);
  return latest.map(({ revision: _, firstEndNs: __, ...run }) => run).sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** An assembler with a log of parts to read back from. Both of its clocks move only with `wait`. */
export function assembly(given = {}) {
  const options = { ...DEFAULT_ASSEMBLY, ...given };
  const [runs, notices, log, reads] = [[], [], [], []];
  const start = (saved) =>
    new Assembler(options, (run) => runs.push(run), { onLate: (each) => notices.push(each), saved });
  let assembler = start(undefined);
  let now = 0;

  function answerRecalls() {
    for (let recall = assembler.nextRecall(); recall; recall = assembler.nextRecall()) {
      reads.push(...recall.offsets);
      recall.resume(new Map(recall.offsets.filter((at) => log[at]).map((at) => [at, log[at]])));
    }
  }
  function add(traceId, part) {
    assembler.advance(now);
    assembler.add(traceId, part, { offset: log.push(part) - 1, time: now });
    answerRecalls();
  }

  return {
    ...{ runs, notices, log, reads, add },
    get assembler() {
      return assembler;
    },
    send(...spans) {
      for (const traceId of new Set(spans.map((each) => each.traceId))) {
        const own = spans.filter((each) => each.traceId === traceId);
        add(traceId, { spans: own, bytes: 1000 * own.length });
      }
    },
    sendLogs: (...logs) => add(logs[0].traceId, { logs, bytes: 1000 * logs.length }),
    wait(ms) {
      now += ms;
      assembler.advance(now);
      answerRecalls();
    },
    /** From a snapshot, and without the records that it does not say it needs. */
    restart() {
      const { open, closed, ...rest } = assembler.save();
      const saved = { ...JSON.parse(JSON.stringify(rest)), open, closed };
      log.fill(undefined, 0, assembler.oldestOffset);
      assembler = start(saved);
    },
  };
}
