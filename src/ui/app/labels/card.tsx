import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Setup } from '../../../server/api/shapes.js';
import type { StoredVerdict } from '../../../store/store.js';
import { Card } from '../../components/basics.js';
import { Trouble, useLive } from '../live.js';
import { type Answer, Comment, type Label, sendLabel, useAuthor, useWork } from './fields.js';

/** Labels the run or the session whose page this is. */
export function LabelCard({ runId, verdicts }: { runId: string; verdicts: readonly StoredVerdict[] }): VNode | null {
  const setup = useLive<Setup>('setup');
  const judgesFirst = verdicts.toSorted((a, b) => Number(b.source === 'judge') - Number(a.source === 'judge'));
  const names = [...new Set(judgesFirst.map(({ name }) => name))];
  const [chosen, choose] = useState<string>();
  const name = chosen ?? names[0] ?? 'review';
  const rivals = judgesFirst.filter((each) => each.name === name.trim() && each.source !== 'reviewer');
  const groups = [...new Set(rivals.map(({ group }) => group))];
  const [chosenGroup, chooseGroup] = useState<string>();
  const group = groups.length > 1 ? (groups.find((each) => each === chosenGroup) ?? groups[0]) : undefined;
  const [author, authorField] = useAuthor();
  const [reason, setReason] = useState('');
  const [given, setGiven] = useState<{ label: Label; answer: Answer }>();
  const work = useWork();
  if (!setup.data?.mayReview) return null;

  const send = (label: Label, answer: Answer): void =>
    work.run(async () => {
      await sendLabel(label, answer);
      setGiven(answer === 'undo' ? undefined : { label, answer });
    });
  const label = { runId, name: name.trim(), group, author, reason };
  return (
    <Card title="Your label">
      <div class="stack labelling">
        <div class="filters">
          <label class="field">
            <span>For the score</span>
            <input
              name="label-for"
              list="label-names"
              value={name}
              onInput={({ currentTarget }) => choose(currentTarget.value)}
            />
            <datalist id="label-names">
              {names.map((each) => (
                <option key={each} value={each} />
              ))}
            </datalist>
          </label>
          {group !== undefined && (
            <label class="field">
              <span>Of the group</span>
              <select
                name="label-group"
                value={group}
                onChange={({ currentTarget }) => chooseGroup(currentTarget.value)}
              >
                {groups.map((each) => (
                  <option key={each}>{each}</option>
                ))}
              </select>
            </label>
          )}
          {authorField}
        </div>
        <Comment text={reason} onInput={setReason} />
        <div class="answers">
          <button type="button" class="quiet good" onClick={() => send(label, 'pass')}>
            Pass
          </button>
          <button type="button" class="quiet bad" onClick={() => send(label, 'fail')}>
            Fail
          </button>
        </div>
        <Trouble of={[work]} />
        {given && (
          <p role="status">
            Saved as a {given.answer} for <bdi>{given.label.name}</bdi>.{' '}
            <button type="button" class="link" onClick={() => send(given.label, 'undo')}>
              Undo
            </button>
          </p>
        )}
      </div>
    </Card>
  );
}
