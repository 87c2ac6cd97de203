// Picks for each failing run the one symptom that says most, so that a cause which fails three checks is one kind.
import { grouped } from '../../core/grouped.js';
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

const SET_PHRASE = { runs: 5, share: 0.05 };

/** The lower, the nearer to the cause. */
function rankOf({ by, text, verdict, isRecovered }: Symptom): number {
  if (by === 'tool') return isRecovered ? 2 : 0;
  if (!verdict) return 1;
  return text === null ? 5 : verdict.source === 'code' ? 3 : 4;
}

/** A tool that fails about as often in the runs that pass explains nothing. */
function harmlessTools(runs: readonly SeenRun[]): Set<string> {
  const [passing, failing] = [false, true].map((isFailing) => {
    const own = runs.filter((run) => run.isFailing === isFailing);
    const total = own.reduce((sum, { weight }) => sum + weight, 0);
    const shares = new Map<string, number>();
    for (const { symptoms, weight } of own) {
      for (const { by, name } of symptoms)
        if (by === 'tool') shares.set(name, (shares.get(name) ?? 0) + weight / total);
    }
    return shares;
  }) as [Map<string, number>, Map<string, number>];
  return new Set([...passing].flatMap(([name, share]) => ((failing.get(name) ?? 0) < 2 * share ? name : [])));
}

function candidatesIn(runs: readonly SeenRun[], tools: ReadonlySet<string>): Candidate[] {
  const harmless = harmlessTools(runs);
  const known = new Map<string | null, { text: string; named?: string }>([[null, { text: '', named: '' }]]);
  return runs.flatMap((run) => {
    if (!run.isFailing) return [];
    const isBlamed = (tool: string): boolean =>
      run.symptoms.some(({ verdict, text }) => verdict?.source === 'code' && text === `${tool} failed`);
    return run.symptoms.flatMap((symptom) => {
      const { by, name, verdict } = symptom;
      if (by === 'tool' && (symptom.isRecovered || harmless.has(name)) && !isBlamed(name)) return [];
      const read = known.get(symptom.text) ?? {
        text: withoutValues(gistOf(symptom.text ?? ''), (word) => tools.has(word)),
      };
      known.set(symptom.text, read);
      // What a check says of one tool is never put with what it says of another.
      const isCheck = verdict?.source === 'code';
      if (isCheck) read.named ??= namesIn(read.text, tools).join();
      const family = [by, name, verdict?.group, verdict?.source, isCheck ? read.named : ''].join('\n');
      return { run, symptom, family, text: read.text, rank: rankOf(symptom) };
    });
  });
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
      const rank = umbrellas.has(pattern) ? 4.5 : lead.rank;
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
