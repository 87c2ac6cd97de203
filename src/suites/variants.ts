// The `targets` of a suite: several prompts or models, each under a name, that get the same cases.
import { z } from 'zod';
import { excerpt } from '../core/printable.js';

const LONGEST_NAME = 60;

function faultIn(name: string): string | null {
  if (name.trim() === '') return 'is empty';
  if (name !== name.trim()) return 'starts or ends with a space';
  if (name.length > LONGEST_NAME) return `is longer than ${LONGEST_NAME} characters`;
  if (/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/u.test(name)) return 'holds a line break or a control character';
  // An object moves such keys to its front, and the first variant is the one that the others are held against.
  if (/^(0|[1-9]\d*)$/.test(name)) return `is a whole number, which would lose its place in the order (try v${name})`;
  return name === '__proto__' ? 'is reserved' : null;
}

/** A map from name to target. The names are checked first, since a record leaves some keys out in silence. */
export function targetsSchema<Target extends z.ZodType>(
  target: Target,
): z.ZodType<Record<string, z.output<Target>>, unknown> {
  return z.preprocess(
    (given, { issues }) => {
      const refuse = (message: string, path: string[] = []): number =>
        issues.push({ code: 'custom', message, path, input: given });
      const isMap = typeof given === 'object' && given !== null && !(Symbol.iterator in given);
      const names = isMap ? Object.keys(given) : [];
      if (names.length === 0) refuse('expected a map from a name to a target, with at least one entry');
      for (const name of names) {
        const fault = faultIn(name);
        if (fault) refuse(`the name "${excerpt(name, LONGEST_NAME)}" under "targets" ${fault}. Rename it`);
      }
      return given;
    },
    z.record(z.string(), target),
  );
}

interface Targets<Target> {
  target?: Target;
  targets?: Readonly<Record<string, Target>>;
}

export const NOT_BOTH = 'give either "target", or "targets" to compare several, but not both';

export function hasBoth({ target, targets }: Targets<unknown>): boolean {
  return target !== undefined && targets !== undefined;
}

/** Whichever of the two options was given, with each of its targets changed. */
export function mapTargets<From, To>({ target, targets }: Targets<From>, change: (target: From) => To): Targets<To> {
  return {
    ...(target !== undefined && { target: change(target) }),
    ...(targets && {
      targets: Object.fromEntries(Object.entries(targets).map(([name, each]) => [name, change(each)])),
    }),
  };
}
