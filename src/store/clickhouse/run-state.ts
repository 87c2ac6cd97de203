// What a run is, by all of its entries.
import { type RunHeader, revisionOf } from '../../core/run.js';
import { sessionKeyOf } from '../../core/session.js';
import { NOBODY, OWNERS, type Owners, ownersOf, type RunState, stateOf } from '../rows.js';
import { type Body, dropDimensions, type Entry, erase, NOWHERE, STRIPPED } from './entries.js';

export interface Resolved {
  row: RunState;
  entries: readonly Entry[];
  /** That of its newest content. */
  content: Entry | undefined;
  /** Every start and every session that it may have been filed under. */
  places: number[];
  sessionKeys: string[];
  otherOwners: Owners[];
}

const revisionIn = ({ header }: Body): number => (header ? revisionOf(header) : 0);

/** The newest revision first, and of one revision the run before its scores. Notices come last, as they arrived. */
function byAuthority({ body: a, id }: Entry, { body: b, id: otherId }: Entry): number {
  const byKind = +(b.kind === 'run') - +(a.kind === 'run');
  return revisionIn(b) - revisionIn(a) || byKind || a.arrivedAt - b.arrivedAt || (id < otherId ? -1 : 1);
}

const UNKNOWN = {
  agent: null,
  service: null,
  version: null,
  outcome: null,
  startedAt: NOWHERE,
  revision: 0,
  ...NOBODY,
};

/** Owners that several entries gave may have been seen in any mix. */
function sessionKeysOf(id: string, owners: readonly Owners[]): string[] {
  const [sessionIds, tenants] = [
    new Set(owners.flatMap((each) => each.sessionId ?? [])),
    new Set(owners.map((each) => each.tenant)),
  ];
  return [...sessionIds].flatMap((sessionId) => [...tenants].map((tenant) => sessionKeyOf({ id, sessionId, tenant })));
}

/** It also strips the entries of what they must no longer hold. */
export function resolveRun(id: string, given: readonly Entry[]): Resolved {
  const entries = given.toSorted(byAuthority);
  const { header: newest, arrivedAt: firstArrival } = (entries[0] as Entry).body;
  const content = entries.find(({ body }) => body.kind === 'run');
  const row = stateOf(
    newest ?? ({ id, ...UNKNOWN } as RunHeader),
    firstArrival,
    content ? revisionIn(content.body) : 0,
  );
  const [places, named, kept, scored] = [[row.startedAt], [] as Owners[], [] as string[], [] as string[]];
  for (const { body, stripped } of entries) {
    const { kind, header, owners = header, arrivedAt } = body;
    if (header) row.arrivedAt = Math.min(row.arrivedAt, arrivedAt);
    if (kind === 'late') row.lateAt ??= arrivedAt;
    if (kind === 'erased' || stripped === STRIPPED.wholly) row.erased = 1;
    if (owners && !named.some((each) => OWNERS.every((name) => each[name] === owners[name])))
      named.push(ownersOf(owners));
    if (!places.includes(header?.startedAt ?? NOWHERE)) places.push(header?.startedAt ?? NOWHERE);
    if (body.sessionKey) kept.push(body.sessionKey);
    if (body.scoredIn) scored.push(body.scoredIn);
  }
  const owners = named.reduce((first, second) => ownersOf(first, second), NOBODY);
  Object.assign(row, owners);
  const own = row.sessionId === null ? undefined : sessionKeyOf(row);
  row.sessionKey = kept[0] ?? own ?? scored[0] ?? null;
  const former = named.length > 1 ? sessionKeysOf(id, named) : own ? [own] : [];
  const sessionKeys = kept.length + scored.length > 0 ? [...new Set([...former, ...kept, ...scored])] : former;

  if (row.erased) Object.assign(row, NOBODY, { dimensions: null });
  for (const entry of entries) {
    if (row.erased) erase(entry, kept[0] ?? own);
    else if (revisionIn(entry.body) < row.revision) dropDimensions(entry);
  }
  const differs = (other: Owners): boolean => OWNERS.some((name) => (other[name] ?? row[name]) !== row[name]);
  return { row, entries, content, places, sessionKeys, otherOwners: row.erased ? [] : named.filter(differs) };
}
