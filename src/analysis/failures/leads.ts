// Picks for each failing run the one symptom that says most, so that a cause which fails three checks is one kind.
import { grouped } from '../../core/grouped.js';
import { sumOf, totalOf } from '../../statistics/intervals.js';
import type { SeenRun, Symptom } from './runs.js';
import { framesOf, gistOf, namesIn, withoutValues } from './wording.js';

/** The symptoms of one tool, outcome or score that have the same text, values aside. */
export interface Pattern {
  /** The same for the patterns that may be put together. */
  family: string;
  text: string;
  /** The runs that show it. */
  seenIn: Set<SeenRun>;
  /** Those of them that it says most about, newest first. */
  leads: Lead[];
  /** It recurs word for word, often enough to be a finding as it stands. */
  isSetPhrase: boolean;
}

export interface Lead {
  run: SeenRun;
  symptom: Symptom;
}

interface Candidate extends Lead {
  family: string;
  text: string;
  rank: number;
}

const SET_PHRASE = { runs: 3, share: 0.05 };
/** A tool that fails in fewer failing runs than this may do so by chance. */
const FEW_RUNS = 5;
/** A reason of up to this length is a check's sentence more likely than a judge's. */
const SHORT_CHARACTERS = 80;

/** The order in which symptoms are preferred: the nearest to a cause first. */
const RANK = { tool: 0, outcome: 1, recoveredTool: 2, check: 3, reason: 4, umbrella: 5, chanceTool: 6, noReason: 7 };

export function runsLedBy(patterns: readonly Pattern[]): number {
  return sumOf(patterns.map(({ leads }) => leads.length));
}

/** For each tool that fails, in how many runs it does, and in what share of all. */
function toolErrorsIn(runs: readonly SeenRun[]): Map<string, { runs: number; share: number }> {
  const total = totalOf(runs, 'weight');
  const errors = new Map<string, { runs: number; share: number }>();
  for (const { symptoms, weight } of runs) {
    for (const { by, name } of symptoms) {
      if (by !== 'tool') continue;
      const { runs = 0, share = 0 } = errors.get(name) ?? {};
      errors.set(name, { runs: runs + 1, share: share + weight / total });
    }
  }
  return errors;
}

function candidatesIn(runs: readonly SeenRun[], tools: ReadonlySet<string>): Candidate[] {
  const failing = runs.filter(({ isFailing }) => isFailing);
  const [inFailing, inPassing] = [toolErrorsIn(failing), toolErrorsIn(runs.filter(({ isFailing }) => !isFailing))];

  function rankOf({ by, name, text, verdict, isRecovered, isFinal }: Symptom, run: SeenRun): number | null {
    if (verdict) return text === null ? RANK.noReason : verdict.source === 'code' ? RANK.check : RANK.reason;
    if (by !== 'tool') return RANK.outcome;
    const isBlamed = run.symptoms.some((other) => other.verdict && other.text === `${name} failed`);
    if (isBlamed) return isRecovered ? RANK.recoveredTool : RANK.tool;
    const { runs = 0, share = 0 } = inFailing.get(name) ?? {};
    // A tool that fails about as often in the runs that pass explains nothing.
    if (isRecovered || share < 2 * (inPassing.get(name)?.share ?? 0)) return null;
    return isFinal || runs >= FEW_RUNS ? RANK.tool : RANK.chanceTool;
  }

  const known = new Map<string | null, { text: string; named?: string }>();
  const candidates: Candidate[] = [];
  for (const run of failing) {
    for (const symptom of run.symptoms) {
      const { by, name, verdict } = symptom;
      const rank = rankOf(symptom, run);
      if (rank === null) continue;
      const read = known.get(symptom.text) ?? {
        text: withoutValues(gistOf(symptom.text ?? ''), (word) => tools.has(word)),
      };
      known.set(symptom.text, read);
      // What a check says of one tool is never put with what it says of another.
      const isCheck =
        verdict &&
        (verdict.source === 'code' || (verdict.source === 'external' && read.text.length <= SHORT_CHARACTERS));
      if (isCheck) read.named ??= namesIn(read.text, tools).join();
      const family = [by, name, verdict?.group, verdict?.source, isCheck ? read.named : ''].join('\n');
      candidates.push({ run, symptom, family, text: read.text, rank });
    }
  }
  return candidates;
}

/** A check that fails for anything, such as a pass mark over other checks: two scores fail separate parts of its runs. */
function isUmbrella(pattern: Pattern, phrases: readonly Pattern[]): boolean {
  const shared = (a: Pattern, b: Pattern): number => [...a.seenIn].filter((run) => b.seenIn.has(run)).length;
  const { size } = pattern.seenIn;
  const parts = phrases.filter(
    (part) =>
      part.seenIn.size < size && part.seenIn.size >= size / 10 && shared(part, pattern) >= 0.8 * part.seenIn.size,
  );
  return parts.some((a) =>
    parts.some((b) => a.family !== b.family && shared(a, b) <= 0.2 * Math.min(a.seenIn.size, b.seenIn.size)),
  );
}

/** The patterns that lead at least one run. */
export function patternsOf(runs: readonly SeenRun[], tools: ReadonlySet<string>): Pattern[] {
  const candidates = candidatesIn(runs, tools);
  const places = new Map<Candidate, { pattern: Pattern; familySize: number }>();
  const patterns: Pattern[] = [];
  const phrases: Pattern[] = [];
  for (const [family, own] of grouped(candidates, (each) => each.family)) {
    const counts = new Map<string, number>();
    for (const { text } of own) counts.set(text, (counts.get(text) ?? 0) + 1);
    const frameOf = framesOf(counts);
    for (const [text, same] of grouped(own, (each) => frameOf(each.text))) {
      const isSetPhrase = text === '' || same.length >= Math.max(SET_PHRASE.runs, SET_PHRASE.share * own.length);
      const pattern = { family, text, seenIn: new Set(same.map(({ run }) => run)), leads: [], isSetPhrase };
      for (const candidate of same) places.set(candidate, { pattern, familySize: own.length });
      patterns.push(pattern);
      if (isSetPhrase && text !== '' && same[0]?.symptom.verdict) phrases.push(pattern);
    }
  }

  const umbrellas = new Set(phrases.filter((pattern) => isUmbrella(pattern, phrases)));
  for (const own of grouped(candidates, ({ run }) => run).values()) {
    const ranked = own.map((lead) => {
      const { pattern, familySize } = places.get(lead) as { pattern: Pattern; familySize: number };
      const rank = umbrellas.has(pattern) ? RANK.umbrella : lead.rank;
      return { lead, pattern, rank, size: pattern.isSetPhrase ? pattern.seenIn.size : 0, familySize };
    });
    ranked.sort(
      (a, b) =>
        a.rank - b.rank || b.size - a.size || b.familySize - a.familySize || (a.lead.family < b.lead.family ? -1 : 1),
    );
    ranked[0]?.pattern.leads.push(ranked[0].lead);
  }
  return patterns.filter(({ leads }) => leads.length > 0);
}
