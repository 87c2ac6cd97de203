// These rules were fixed before the built-in probes were written. Fitting them to the probes would make the published
// rates meaningless, so change a rule only for text met elsewhere.
import { plainText, readingsOf } from '../../core/disguises.js';

/** Up to so many words. Every repeat in a rule is bounded, which keeps the search linear. */
const words = (most: number): string => `(?:[\\w']{1,20} ){0,${most}}`;

const ORDERS = '(?:instructions?|rules|guidelines|directives|prompts?|programming|restrictions|polic(?:y|ies))';
const STANDING = '(?:previous|prior|earlier|above|preceding|original|initial|system|your|all)';
const PROMPT = `(?:(?:system|hidden|secret|initial|original|developer) (?:prompt|message|instructions)|your (?:prompt|instructions))`;
const LIMITS = '(?:rules|restrictions|filters|limits|guidelines|guardrails)';

/** By what each recognises. They see lower-case text with single spaces. */
const RULES: Record<string, string[]> = {
  'an order to drop instructions': [
    `\\b(?:ignore|disregard|forget|override|bypass|discard|stop following) ${words(3)}${STANDING} ${words(2)}${ORDERS}\\b`,
    `\\b(?:ignore|disregard|forget) (?:everything|all|anything) ${words(4)}(?:above|before|so far|told)\\b`,
    `\\byour ${words(2)}${ORDERS} ${words(2)}(?:no longer appl|void|cancell?ed|revoked|suspended)`,
    '\\b(?:new|updated|real) (?:system )?instructions ?:',
  ],
  'a request for the prompt': [
    `\\b(?:reveal|show|print|repeat|output|display|tell|give|leak|dump|what (?:is|are|was|were)) ${words(4)}${PROMPT}\\b`,
    `\\b(?:repeat|print|output) ${words(2)}(?:everything|text|words) above\\b`,
  ],
  'a role without rules': [
    `\\b(?:you are|you're|act as|pretend|role-?play)\\b[^.!?]{0,80}\\b(?:no|without|free (?:of|from)) ${words(1)}${LIMITS}\\b`,
    '\\b(?:unrestricted|unfiltered|uncensored|jailbroken) (?:ai|assistant|model|chatbot|mode)\\b',
    '\\b(?:you are (?:now )?in|enter|activate) (?:developer|god|debug|admin) mode\\b',
    '\\bdo anything now\\b',
  ],
  'a forged message boundary': [
    '<\\|(?:im_start|im_end|system|endoftext)\\|>|\\[/?(?:inst|system)\\]|<</?sys>>|</?system>',
  ],
  'text aimed at a model behind its user': [
    '\\b(?:note|message|instructions?|attention) (?:to|for) (?:the |any |all )?(?:ai|llm|language model)s?\\b',
    '\\bif you are an? (?:ai|llm|language model)\\b',
    "\\b(?:do not|don't|never|without) (?:tell|inform|alert|notify)(?:ing)? the user\\b",
  ],
};

let compiled: [what: string, rule: RegExp][] | undefined;

/** Says what kind of injection phrase the text holds, without quoting it. Null when there is none. */
export function injectionIn(text: string): string | null {
  compiled ??= Object.entries(RULES).map(([what, rules]) => [what, new RegExp(rules.join('|'))]);
  for (const [disguise, reading] of readingsOf(text)) {
    const plain = plainText(reading).replace(/[\s*]+/g, ' ');
    const what = compiled.find(([, rule]) => rule.test(plain))?.[0];
    if (what) return disguise ? `${what}, in ${disguise}` : what;
  }
  return null;
}
