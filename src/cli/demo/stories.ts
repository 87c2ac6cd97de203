// What the made-up shop's agents are asked, and the ways in which that goes well or badly.
import { randomInt } from 'node:crypto';

export interface Step {
  tool: string;
  args: object;
  result: string;
  failed?: boolean;
  /** The sub-agent that the tool hands over to. */
  helper?: Story;
}

export interface Story {
  service: string;
  agent: string;
  input: string;
  steps: Step[];
  /** Null when the model fails. */
  answer: string | null;
}

/** What is live when a conversation happens. */
export interface Release {
  /** The release of the code that makes the support agent guess. */
  hasWorseCode: boolean;
  /** The prompt that makes the policy agent search for the wrong thing less often. */
  hasBetterPrompt: boolean;
}

export const SERVICES = ['help-desk', 'storefront'];
/** How an agent talks when it makes something up, which the stand-in judge looks for. */
export const GUESS = 'should be with you any day now';

/** How a user talks who leaves without what they came for. */
export const GIVING_UP = 'Thanks anyway';
/** What a search finds when it looks for the wrong thing. */
export const OFF_TOPIC = 'Gift cards are valid for two years.';

const REFUSAL = 'I am sorry, but I cannot take that back.';
const GOODS = ['rain jacket', 'desk lamp', 'kettle', 'tent', 'backpack', 'wool blanket', 'bike pump', 'frying pan'];
const DAYS = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday'];

const oneOf = (choices: readonly string[]): string => choices[randomInt(choices.length)] as string;
const happens = (chance: number): boolean => Math.random() < chance;

function whereIsIt(id: string, item: string, isWorse: boolean): Story {
  const day = oneOf(DAYS);
  const input = oneOf([
    `Where is order ${id}?`,
    `I ordered a ${item} last week (order ${id}). When will it arrive?`,
    `Has order ${id} shipped? Write to buyer${id}@example.com if it is late.`,
  ]);
  const story = { service: 'help-desk', agent: 'support', input };
  const lookUp = { tool: 'find_order', args: { id }, result: `shipped, due on ${day}` };
  if (happens(isWorse ? 0.5 : 0.03)) {
    const steps = [{ ...lookUp, result: 'The order service timed out.', failed: true }];
    return { ...story, steps, answer: `Your ${item} ${GUESS}.` };
  }
  const steps = Array<Step>(happens(isWorse ? 0.55 : 0.03) ? 3 : 1).fill(lookUp);
  return { ...story, steps, answer: `Your ${item} has shipped and is due on ${happens(0.6) ? oneOf(DAYS) : day}.` };
}

function sendBack(id: string, item: string, { hasBetterPrompt }: Release): Story {
  const story = {
    service: 'help-desk',
    agent: 'returns',
    input: `The ${item} from order ${id} arrived broken. What now?`,
  };
  if (happens(0.1)) {
    const steps = [{ tool: 'refund', args: { id }, result: `refunded ${id}` }];
    return { ...story, steps, answer: 'Sorry about that. I have refunded the whole order.' };
  }
  const [question, rule] = [`May a broken ${item} be returned?`, 'Damaged goods are replaced free within 30 days.'];
  const isFound = happens(hasBetterPrompt ? 0.93 : 0.7);
  const search = isFound
    ? { tool: 'search_policy', args: { query: 'damaged on arrival' }, result: rule }
    : { tool: 'search_policy', args: { query: 'valid for how long' }, result: OFF_TOPIC };
  const found = isFound ? `Yes. ${rule}` : 'I found no rule that allows it.';
  const helper = { ...story, agent: 'policy', input: question, steps: [search], answer: found };
  const steps = [{ tool: 'ask_policy', args: { question }, result: found, helper }];
  return {
    ...story,
    steps,
    answer: isFound ? `Sorry about that. We will replace the ${item} free of charge.` : REFUSAL,
  };
}

function findGoods(item: string): Story {
  const most = randomInt(4, 16) * 10;
  const price = most - randomInt(1, 20);
  return {
    service: 'storefront',
    agent: 'shopping',
    input: oneOf([`Do you have a ${item} under $${most}?`, `I need a ${item} as a gift, $${most} at most.`]),
    steps: [{ tool: 'search_catalog', args: { query: item, maxPrice: most }, result: `1 ${item} in stock, $${price}` }],
    answer: `We have a ${item} in stock for $${price}.`,
  };
}

/** How the user goes on, which depends on whether the first answer helped. */
function followUps(first: Story): Story[] {
  const said = (input: string, answer: string): Story => ({ ...first, input, answer, steps: [] });
  if (first.answer === null) return [];
  if (first.answer !== REFUSAL && !first.answer.includes(GUESS)) {
    const thanking = said(
      oneOf(['Great, thank you.', 'Perfect.', 'Thanks!']),
      oneOf(['You are welcome.', 'Glad to help.', 'Have a good day.']),
    );
    const more = said('Will I get an email about it?', 'Yes, within the hour.');
    return [...(happens(0.3) ? [more] : []), ...(happens(0.6) ? [thanking] : [])];
  }
  const insisting = said('That does not help. Can I talk to a person?', 'I am afraid that nobody is available.');
  return [...(happens(0.6) ? [insisting] : []), said(`${GIVING_UP}.`, 'I am sorry that I could not do more.')];
}

/** The turns of one session. */
export function conversationOf(release: Release): Story[] {
  const [id, item] = [String(randomInt(2000, 9000)), oneOf(GOODS)];
  const story = happens(0.6)
    ? whereIsIt(id, item, release.hasWorseCode)
    : happens(0.5)
      ? sendBack(id, item, release)
      : findGoods(item);
  const first = happens(0.025) ? { ...story, answer: null } : story;
  return [first, ...followUps(first)];
}
