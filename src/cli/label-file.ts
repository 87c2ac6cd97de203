// Reads a file of labels, for "aaa labels" and "aaa score --labels".
import { AaaError } from '../core/errors.js';
import { excerpt } from '../core/printable.js';
import { columnKey } from '../datasets/files/columns.js';
import { readRows } from '../datasets/files/read.js';

const PASS = /^(pass(ed)?|true|yes|good|1(?:[.,]0+)?)$/i;
const FAIL = /^(fail(ed)?|false|no|bad|0(?:[.,]0+)?)$/i;
const ID = /^(?:[\da-f]{32}(?:-[\da-f]{16})?|session-[\da-f]{32})$/;

export interface Label {
  /** That of a run, a trace or a session. */
  id: string;
  passed: boolean;
  /** These are empty where the file gives none. */
  name: string;
  author: string;
  reason: string;
  /** The file and the line, to open a message. */
  place: string;
}

export function refuseLabel(place: string, problem: string): never {
  throw new AaaError('invalid_labels', { message: `${place}: ${problem}` });
}

/** There is at least one. With `ofSessions`, the ids are the application's own session ids. */
export async function readLabels(file: string, ofSessions = false): Promise<Label[]> {
  const { rows, placeOf } = await readRows(file, { columns: { input: 'id', expected: 'label' } });
  const labels = rows.flatMap((row, index): Label | [] => {
    const cells = new Map(Object.entries(Object(row)).map(([key, value]) => [columnKey(key), value]));
    const cell = (...keys: string[]): string =>
      keys.map((key) => String(cells.get(key) ?? '').trim()).find(Boolean) ?? '';
    // Finding a table's line takes a pass over the file.
    const refuse = (problem: string): never => refuseLabel(`${file}, ${placeOf(index)}`, problem);
    const [id, label] = [ofSessions ? cell('id') : cell('id').toLowerCase(), cell('label')];
    if (ofSessions ? id === '' : !ID.test(id))
      refuse(`"id" must be ${ofSessions ? 'a session id' : 'a run id or a trace id'}, as "aaa runs" shows.`);
    // Not labelled yet.
    if (label === '') return [];
    if (!PASS.test(label) && !FAIL.test(label)) refuse(`"label" must be pass or fail, and is "${excerpt(label, 40)}".`);
    return {
      ...{ id, passed: PASS.test(label), name: cell('name'), author: cell('author', 'reviewer') },
      reason: cell('reason', 'comment').replace(/\r\n?/g, '\n'),
      get place() {
        return `${file}, ${placeOf(index)}`;
      },
    };
  });
  if (labels.length > 0) return labels;
  throw new AaaError('invalid_labels', { message: `${file} holds no labels. Give each "id" a "label": pass or fail.` });
}

/** Refuses two labels that contradict each other, among those that have the same key. */
export function checkAgreed(labels: readonly Label[], keyOf: (label: Label) => readonly string[]): void {
  const earlier = new Map<string, boolean>();
  for (const label of labels) {
    const key = JSON.stringify(keyOf(label));
    if (earlier.get(key) === !label.passed)
      refuseLabel(label.place, 'an earlier row gives this run the opposite label. Remove one.');
    earlier.set(key, label.passed);
  }
}
