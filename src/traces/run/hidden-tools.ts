// A tool that the provider runs has no span, and no result in the next prompt. Only the reply shows its call, and many
// instrumentations keep just a reply's text and function calls.
import { ANY_TOOL } from '../../core/run.js';
import { isHosted } from '../dialects/content/hosted-tools.js';
import { isBuiltInName } from '../dialects/content/offers.js';
import { responseIn } from '../dialects/content/payloads.js';
import { keepsHostedCalls } from '../dialects/libraries.js';
import type { ModelCall } from './model-calls.js';
import type { Tools } from './tool-calls.js';
import type { SpanNode } from './tree.js';

/** Anthropic offers one tool, and its calls have these names too. */
const CODE_CALLS = ['bash_code_execution', 'text_editor_code_execution'];

function hasWholeReply(node: SpanNode): boolean {
  return node.reply() !== null && (keepsHostedCalls(node.span) || responseIn(node.value('output')) !== null);
}

/** The provider's tools that were on offer, and of which a call may have left no record. */
export function hiddenToolsIn(calls: readonly ModelCall[], { byRequest }: Tools): string[] {
  const hidden = new Set<string>();
  for (const call of calls) {
    const names = call.spans.flatMap((node) => node.hostedTools());
    if (names.length > 0 && !call.spans.some(hasWholeReply)) for (const name of names) hidden.add(name);
  }
  if (hidden.size === 0) return [];
  // One recorded call shows that the others would be.
  for (const request of [...byRequest.keys()].filter(isHosted)) {
    const name = CODE_CALLS.includes(request.name) ? 'code_execution' : request.name;
    hidden.delete(isBuiltInName(name) ? name : ANY_TOOL);
  }
  if (hidden.has(ANY_TOOL)) return [ANY_TOOL];
  const isClaude = calls.some((call) => call.setting('model')?.includes('claude'));
  return [...hidden, ...(isClaude && hidden.has('code_execution') ? CODE_CALLS : [])];
}
