import { expect, test } from 'vitest';
import { Cell, TraceTable } from '../../src/traces/assembly/trace-table.js';
import { seeded } from '../support/seeded.js';

test('rows come due in order, however they were added, moved and deleted', () => {
  const { below } = seeded(7);
  const table = new TraceTable();
  const queued = new Map();
  for (let step = 0; step < 3000; step++) {
    const id = `trace-${below(200)}`;
    const row = table.rows.get(id) ?? table.add(id);
    const action = below(6);
    queued.delete(id);
    if (action === 0) table.delete(row);
    else if (action === 1) table.dequeue(row);
    else {
      const [due, openedAt] = [below(20) || Number.POSITIVE_INFINITY, below(3)];
      table.set(row, Cell.due, due);
      table.set(row, Cell.openedAt, openedAt);
      table.enqueue(row);
      queued.set(id, { id, due, openedAt });
    }
    const byTurn = (a, b) => a.due - b.due || a.openedAt - b.openedAt || (a.id < b.id ? -1 : 1);
    const [first] = [...queued.values()].sort(byTurn);
    expect(table.first === undefined ? undefined : table.idOf(table.first)).toBe(first?.id);
  }
});
