import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { customRedactor, standardRedactor } from '../../src/core/redaction/redactor.js';

const scrub = (text) => standardRedactor().scope().text(text);
const scrubValue = (value) => standardRedactor().scope().value(value);

// Put together here, so that secret scanners do not take this file for a leak.
const body = 'a1B2c3D4e5F6g7H8i9J0k1L2';
const jwt = ['eyJhbGciOiJIUzI1NiJ9', 'eyJzdWIiOiIxIn0', body].join('.');
const pem = (edge) => `-----${edge} RSA PRIVATE KEY-----`;

const SENSITIVE = {
  EMAIL: [
    'ann@example.com',
    "o'neil+tag@mail.example.co.uk",
    'josé.núñez@correo.example',
    'иван@пример.рф',
    '用户@例子.中国',
    'ann@xn--e1afmkfd.xn--p1ai',
    'ann%40example.com',
  ],
  PHONE: [
    '+1 (415) 555-0132',
    '+14155550132',
    '(415) 555-0132',
    '415-555-0132',
    '415.555.0132',
    '1-800-555-0199',
    '+44 20 7946 0958',
    '+44 (0)20 7946 0958',
    '+4915112345678',
    '020 7946 0958',
    '07700 900123',
    '06 12 34 56 78',
    '06.12.34.56.78',
    '0044 20 7946 0958',
    '(02) 5550 1234',
    '０９０-１２３４-５６７８',
  ],
  CARD: [
    '4111111111111111',
    '4111 1111 1111 1111',
    '5555-5555-5555-4444',
    '3782 822463 10005',
    '2223003122003222',
    '30569309025904',
    '6205 5000 0000 0000 004',
    '4111\u00a01111\u00a01111\u00a01111',
  ],
  IBAN: [
    'DE89370400440532013000',
    'DE89 3704 0044 0532 0130 00',
    'gb82 west 1234 5698 7654 32',
    'FR14 2004 1010 0505 0001 3M02 606',
    'NO9386011117947',
    'BE68 5390 0754 7034',
  ],
  SECRET: [`sk-proj-${body}`, `sk_live_${body}`, `ghp_${body}`, `xoxb-12-${body}`, `AKIA${'EXAMPLE7'.repeat(2)}`, jwt],
  PRIVATE_KEY: [`${pem('BEGIN')}\nProc-Type: 4,ENCRYPTED\n\n${body}+/\n${body}==\n${pem('END')}`],
};
const sensitive = Object.entries(SENSITIVE).flatMap(([kind, values]) => values.map((value) => [value, `[${kind}_1]`]));

describe.each(sensitive)('%j', (value, placeholder) => {
  test('is replaced, and its surroundings stay', () => {
    for (const around of ['_', 'Use _ today.', 'It is _.', '(_)', "'_', then", '<b>_</b>', 'a\n_\nb']) {
      expect(scrub(around.replace('_', value))).toBe(around.replace('_', placeholder));
    }
  });

  test('is replaced in JSON that is nested in strings and escaped to ASCII', () => {
    const ascii = (json) => json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
    const wrap = (text) => JSON.stringify({ result: ascii(JSON.stringify({ note: `a\n${text}\t"b"` })) });
    expect(scrub(wrap(value))).toBe(wrap(placeholder));
  });
});

test.each([
  'order 1234567890123456',
  'order 4111111111111112',
  'order 112-1234567-1234567',
  'Order #415-555-0132, ORD-415-555-0132, order number: 415-555-0132',
  'DE89370400440532013001',
  '2027-01-02, 02/01/2027, 01.02.2027 10:30, 01-02-2027 1030, 2027-01-02 08:03:21',
  '2027-01-02T08:03:21.123456+05:30',
  '1798876801 1798876801123 1798876801123456 1798876801123456789 20270102080321',
  'v1.22.333, 10.0.19041.1234, 1.0.0+20130313144700, react@19.0.0-rc.next, logo@2x.png, @scope/name',
  '550e8400-e29b-41d4-a716-446655440000 41111111-1111-1111-1111-111111111111',
  '4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7 de89370400440532013000aabbccddee',
  '$1,234,567.89, 1 234 567,89 €, +2345678.90, +25 000 000, 0.4111111111111111, 4111111111111111.5',
  '192.168.100.200, 52.520008, 13.404954, ISBN 978-0-306-40615-7, 02134-1234',
  'be77cc48263d7d55 da6f3f23-ebbe-42c4-be28-944572ddaad9 361286dceee7e231139723d39f6f62ea-4632267123907092',
  '2019 2020 2021 2022',
  'max_tokens: 4096, "inputTokens": 12345678, next_page_token=abc123def456',
  'Unexpected token: foo. The password is required. The secret: be kind. Bearer authentication',
  'task-management-system-overview, sk-learn-compatible-model, https://example.com:8080/a',
  '{"password": null, "token": {"type": "string"}}',
  'C:\\new\\table 100% \\u12',
])('%s survives', (text) => {
  expect(scrub(text)).toBe(text);
});

test.each([
  ['password: hunter2', 'password: [SECRET_1]'],
  ['my password is hunter2.', 'my password is [SECRET_1].'],
  ['**Password:** p&ss,w0rd', '**Password:** [SECRET_1]'],
  ['DB_PASSWORD=swordfish npm start', 'DB_PASSWORD=[SECRET_1] npm start'],
  ['{"apiKey": "a \\"b\\" c", "n": 1}', '{"apiKey": "[SECRET_1]", "n": 1}'],
  ['{"password": "one\\ntwo"}', '{"password": "[SECRET_1]"}'],
  ["{'client_secret': 'plain'}", "{'client_secret': '[SECRET_1]'}"],
  ['{"password": "cut sho', '{"password": "[SECRET_1]'],
  ['GET /a?token=abc&page=2', 'GET /a?token=[SECRET_1]&page=2'],
  ['Authorization: Bearer abc123def456', 'Authorization: Bearer [SECRET_1]'],
  ['Cookie: sid=abc; theme=dark\nHost: a', 'Cookie: [SECRET_1]\nHost: a'],
  ['postgres://app:p@ss@db.example.com/main', 'postgres://app:[SECRET_1]@db.example.com/main'],
  ['call me at 4155550132', 'call me at [PHONE_1]'],
  ['{"phone_number":4155550132}', '{"phone_number":"[PHONE_1]"}'],
  ['请写信给ann@example.com谢谢', '请写信给[EMAIL_1]谢谢'],
  ['2024 4111 1111 1111 1111 123', '2024 [CARD_1] 123'],
  ['4111111111111111 5555555555554444', '[CARD_1] [CARD_2]'],
  ['BE68 5390 0754 7034 from Ann', '[IBAN_1] from Ann'],
  [`{"k":"${pem('BEGIN')}\\n${body}`, '{"k":"[PRIVATE_KEY_1]'],
])('%j becomes %j, and then stays', (text, expected) => {
  expect(scrub(text)).toBe(expected);
  expect(scrub(expected)).toBe(expected);
});

test('JSON stays valid when a bare number in it is scrubbed', () => {
  const wrap = (card) =>
    JSON.stringify({ a: card, list: [1, card], inner: JSON.stringify({ b: card }), s: `[${card}]` });
  expect(scrub(wrap(4111111111111111))).toBe(wrap('[CARD_1]'));
});

test('one value keeps one placeholder in a scope, however it is spelt', () => {
  const redactor = standardRedactor();
  const scope = redactor.scope();
  expect(scope.text('Ann@Example.com, bob@example.com, 4111-1111-1111-1111, +1 415 555 0132')).toBe(
    '[EMAIL_1], [EMAIL_2], [CARD_1], [PHONE_1]',
  );
  expect(scope.value(['bob@example.com', 'ann@example.com', 4111111111111111, { phone: 4155550132 }])).toEqual([
    '[EMAIL_2]',
    '[EMAIL_1]',
    '[CARD_1]',
    { phone: '[PHONE_1]' },
  ]);
  expect(redactor.scope().text('bob@example.com')).toBe('[EMAIL_1]');
});

test('a secret known by its key is scrubbed wherever else it is mentioned', () => {
  const run = { input: 'log in with hunter2!', args: { password: 'hunter2' } };
  expect(scrubValue(run)).toEqual({ input: 'log in with [SECRET_1]!', args: { password: '[SECRET_1]' } });
});

test('keys are scrubbed, and tell what their values are', () => {
  const value = {
    'ann@example.com': 1,
    'ANN@example.com': 2,
    'X-Api-Key': 'abc',
    credentials: { user: 'u', codes: [7] },
    headers: [{ name: 'Authorization', value: 'xyz' }],
    maxTokens: 100,
    hasPassword: true,
    at: 1798876801123,
  };
  const before = structuredClone(value);
  expect(scrubValue(value)).toEqual({
    '[EMAIL_1]': 1,
    '[EMAIL_1] (2)': 2,
    'X-Api-Key': '[SECRET_1]',
    credentials: { user: '[SECRET_2]', codes: ['[SECRET_3]'] },
    headers: [{ name: 'Authorization', value: '[SECRET_4]' }],
    maxTokens: 100,
    hasPassword: true,
    at: 1798876801123,
  });
  expect(value).toEqual(before);
});

test('any depth, a cycle and a key named __proto__ are handled', () => {
  let deep = 'ann@example.com';
  for (let level = 0; level < 100_000; level++) deep = [deep];
  let copy = scrubValue(deep);
  while (Array.isArray(copy)) [copy] = copy;
  expect(copy).toBe('[EMAIL_1]');

  const cycle = { to: 'ann@example.com' };
  cycle.self = cycle;
  expect(scrubValue(cycle).self.self.to).toBe('[EMAIL_1]');
  expect(JSON.stringify(scrubValue(JSON.parse('{"__proto__":{"a":"ann@example.com"}}')))).toBe(
    '{"__proto__":{"a":"[EMAIL_1]"}}',
  );
});

test('whatever JSON surrounds a value, it is scrubbed and the JSON still parses', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.constantFrom(...sensitive), fc.string(), (other, [value], before) => {
      const scrubbed = JSON.parse(scrub(JSON.stringify({ other, note: `${before}\n${value}` })));
      expect(scrubbed.note).not.toContain(value);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('rules can be added and kinds kept', () => {
  const redactor = standardRedactor({ patterns: { employee_id: /EMP-\d{6}/ }, secretKeys: ['ssn'], keep: ['phone'] });
  expect(redactor.scope().value({ SSN: 'x', note: 'EMP-000123 EMP-000123 ann@example.com 415-555-0132' })).toEqual({
    SSN: '[SECRET_1]',
    note: '[EMPLOYEE_ID_1] [EMPLOYEE_ID_1] [EMAIL_1] 415-555-0132',
  });
});

test('a custom redactor applies only its own rules', () => {
  const byFunction = customRedactor((text, placeholderFor) =>
    text.replace(/Ann/g, (name) => placeholderFor('name', name)),
  );
  for (const redactor of [byFunction, customRedactor({ patterns: { name: 'Ann|' } })]) {
    expect(redactor.scope().value({ Ann: ['Ann, bob@example.com'] })).toEqual({
      '[NAME_1]': ['[NAME_1], bob@example.com'],
    });
  }
});

test('a mistake in the rules is refused, since it would leak', () => {
  expect(() => standardRedactor({ pattern: { a: /a/ } })).toThrow('"pattern" is not an option');
  expect(() => standardRedactor({ patterns: /a/ })).toThrow('Give each pattern a name');
  expect(() => customRedactor({ patterns: { a: '(' } })).toThrow('not a regular expression');
});

describe('credentials in commands, markup, links and lists', () => {
  test.each([
    'curl -s -u admin:@ https://shop.example',
    'psql --password @ --host db',
    'deploy --auth-token "@"',
    '<wsse:Password>@</wsse:Password>',
    'https://shop.example/a.pdf?sv=1&sig=@&sp=r',
    'https://shop.example/a.pdf?X-Amz-Signature=@',
  ])('%s', (form) => {
    expect(scrub(form.replace('@', body))).toBe(form.replace('@', '[SECRET_1]'));
  });

  test.each(['docker run -u 1000:1000 app', 'Pass --password to set it.', 'run --token $TOKEN', '<token>word</token>'])(
    '%s stays',
    (text) => expect(scrub(text)).toBe(text),
  );

  test('pairs of a name and a value, and keys in the plural', () => {
    const value = { headers: [['Authorization', 'abc']], apiKeys: ['def'], fields: ['password', 'name'] };
    expect(scrubValue(value)).toEqual({
      ...value,
      headers: [['Authorization', '[SECRET_1]']],
      apiKeys: ['[SECRET_2]'],
    });
  });
});
