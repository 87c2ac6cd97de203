// Says in words what the runs of a kind have in common.
import { shortened } from '../../core/wording.js';
import type { Cluster } from './alike.js';
import type { Pattern } from './leads.js';
import type { Symptom } from './runs.js';
import { withoutPieces, withoutValues } from './wording.js';

const MOST_CHARACTERS = 220;
/** A status code or a limit says something. A longer number is an id, however often it recurs. */
const SMALL_NUMBER = /^\D?\d{1,4}(?:\.\d+)?\p{L}{0,2}%?$/u;

const ENDINGS: Record<string, string> = {
  error: 'The run ended in an error',
  blocked: 'The run was blocked',
  budget_exceeded: 'The run used up its budget',
  cancelled: 'The run was cancelled',
  paused: 'The run is paused',
};

export function subjectOf({ by, name, verdict }: Symptom): string {
  if (by === 'erased') return 'Failing runs whose content was erased';
  if (by === 'tool') return `The tool ${name} failed`;
  if (by === 'outcome') return ENDINGS[name] ?? `The run ended as ${name}`;
  if (verdict?.source === 'user') return `A user failed it on ${name}`;
  if (verdict?.source === 'reviewer') return `A reviewer failed it on ${name}`;
  return `Failed the score ${name}${verdict?.subject === 'run' ? '' : ` on a ${verdict?.subject}`}`;
}

/** `scrubbed` is a text of the cluster's most typical pattern. What differs between that pattern's texts is left out. */
export function wordingOf(
  { name, patterns }: Cluster,
  scrubbed: string | undefined,
  tools: ReadonlySet<string>,
): string | null {
  if (name !== undefined || !scrubbed) return name ?? null;
  const { leads, text } = patterns[0] as Pattern;
  const isConstant = (word: string): boolean =>
    SMALL_NUMBER.test(word) &&
    patterns.length === 1 &&
    leads.length >= 3 &&
    leads.every(({ symptom }) => symptom.text?.includes(word));
  const stays = (word: string): boolean => tools.has(word) || isConstant(word);
  const plain = withoutPieces(
    withoutValues(scrubbed, stays),
    (piece) => /[\p{N}…]/u.test(piece) || text.includes(piece),
  );
  if (plain.length > MOST_CHARACTERS) return shortened(plain, MOST_CHARACTERS).replace(/ \S{0,20}…$/, ' …');
  return plain.replace(/(?<=[^.])[.。]$/, '');
}
