import { expect, test } from 'vitest';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { jsonBytesToProtobuf, jsonToProtobuf, parseOtlpJson, protobufToJson } from '../../src/traces/otlp/json.js';
import { withoutLongTexts } from '../../src/traces/otlp/json-texts.js';
import { seeded } from '../support/seeded.js';
import { span } from '../support/spans.js';

const attributes = { first: 'FIRST', list: ['SECOND', 'short'], padding: 'x'.repeat(17_000) };
const TEMPLATE = protobufToJson('traces', encodeSpans([span('chat', null, { attributes })]));

const VALID = String.raw`a plain é 漢 😀 \" \\ \/ \b \f \n \r \t \u0000 \u0041 \u00E9 \u07ff \u0800 \uffff \ud83d\ude00 \\u \"stringValue\":\"`;
const ODD = [...String.raw`\ud83d \ude00 \ud83d\u0041 \x \u12 \u00g0 " \ `.split(' '), '\n', '\x1f'];

function outcomeOf(convert) {
  try {
    return Buffer.from(convert()).toString('hex');
  } catch {
    return 'refused';
  }
}

test('long texts are converted as a JSON parser would, whatever is in them', () => {
  const { below, chance, pick } = seeded(3);
  const outcomes = new Set();
  for (let round = 0; round < 300; round++) {
    const text = () =>
      Array.from({ length: below(200) }, () => (chance(0.003) ? pick(ODD) : pick(VALID.split(' ')))).join('');
    const json = JSON.stringify(TEMPLATE, null, pick([0, 1])).replace(/FIRST|SECOND/g, text);
    const body = Buffer.from(json);
    if (chance(0.05)) body[body.length - 5000] = 0xff;
    const expected = outcomeOf(() => jsonToProtobuf('traces', parseOtlpJson(body)));
    expect(outcomeOf(() => jsonBytesToProtobuf('traces', body)) === expected, `round ${round}`).toBe(true);
    outcomes.add(expected === 'refused');
  }
  expect(outcomes.size).toBe(2);
});

test('a long text is not among what is parsed, and a fault is placed in the body as it was sent', () => {
  const body = Buffer.from(JSON.stringify(TEMPLATE));
  expect(withoutLongTexts(body).json.length).toBeLessThan(1000);
  expect(() => jsonBytesToProtobuf('traces', Buffer.from(`${body}]`))).toThrow(`position ${body.length}`);
});
