import { expect, test } from 'vitest';
import { duration } from '../../src/core/duration.js';

test.each([
  ['500ms', 500],
  ['15 s', 15_000],
  ['1.5m', 90_000],
  ['7d', 604_800_000],
])('%s is %i ms', (text, expected) => {
  expect(duration.parse(text)).toBe(expected);
});

test.each([15, '15', '-1s', 'soon', '3 fortnights', ''])('%j is refused with an example', (value) => {
  expect(duration.safeParse(value).error.issues[0].message).toContain('such as 500ms');
});
