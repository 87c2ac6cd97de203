import type { VNode } from 'preact';
import { dimensionKey, href, type Query } from '../../../core/page-address.js';
import { excerpt } from '../../../core/printable.js';
import type { Run } from '../../../core/run.js';
import { showsEveryCall } from '../../../core/tool-calls.js';
import { SUBJECTS } from '../../../core/verdict.js';
import { counted } from '../../../core/wording.js';
import type { RunDetail, TraceLink } from '../../../server/api/shapes.js';
import { Card, Facts, OutcomeBadge, Stat, Text } from '../../components/basics.js';
import { Conversation } from '../../components/conversation.js';
import { count, dollars, duration, moment, valueText } from '../../components/format.js';
import { Scores } from '../../components/scores.js';
import { Timeline } from '../../components/timeline.js';
import { LabelCard } from '../labels/card.js';
import { History, others, RunNotices, Stored } from './detail.js';

function Usage({ run }: { run: Run }): VNode {
  return (
    <div class="card stats">
      <Stat label="Latency" value={duration(run.latencyMs)} />
      <Stat label="Model calls" value={count(run.modelCalls)} />
      <Stat label="Tool calls" value={count(showsEveryCall(run) || run.tools.length > 0 ? run.tools.length : null)} />
      <Stat label="Tokens in" value={count(run.inputTokens)}>
        {run.cachedTokens ? `${count(run.cachedTokens)} cached` : null}
      </Stat>
      <Stat label="Tokens out" value={count(run.outputTokens)} />
      <Stat label="Cost" value={dollars(run.cost)} />
    </div>
  );
}

function Details({ run }: { run: Run }): VNode {
  const alike = (filter: string, value: string | null | undefined): VNode | null => others('/runs', filter, value);
  return (
    <Facts
      rows={[
        ['Agent', alike('agent', run.agent)],
        ['Service', alike('service', run.service)],
        ['Version', alike('version', run.version)],
        ['Model', alike('model', run.model)],
        ...Object.entries(run.dimensions ?? {}).map(([name, value]): [string, VNode | null] => [
          name,
          alike(dimensionKey(name), value),
        ]),
        ['Environment', run.environment],
        ['Tenant', alike('tenant', run.tenant)],
        ['Session', alike('session', run.sessionId)],
        ['User', alike('user', run.userId)],
        [run.model ? 'Other models' : 'Models', run.models.filter((model) => model !== run.model).join(', ')],
        ['Revision', run.revision],
        ['Trace', <Text code>{run.traceId}</Text>],
        ['Metadata', Object.keys(run.metadata).length > 0 && <Text code>{valueText(run.metadata)}</Text>],
      ]}
    />
  );
}

function Body({ detail, links }: { detail: RunDetail; links: TraceLink[] }): VNode {
  const { run, verdicts, sessionKey } = detail;
  const [own = [], ofSteps = [], ofSession = []] = SUBJECTS.map((each) =>
    verdicts.filter(({ subject }) => subject === each),
  );
  // The session's page has the history of its scores.
  const history = detail.history.filter(({ subject }) => subject !== 'session');
  const whyUnscored = run.withdrawn
    ? 'None, since the run was withdrawn.'
    : run.isEval
      ? 'A suite started this run, so it is not scored here.'
      : verdicts.length > 0
        ? 'None of the run itself.'
        : 'None yet. A group may have filtered this run out, left it out of its sample, or not reached it.';
  return (
    <>
      <div class="title">
        <div>
          <h1 dir="auto">
            {run.input ? excerpt(run.input, 140) : `A run of ${run.agent ?? run.service ?? 'an agent'}`}
          </h1>
          <p class="muted">
            <OutcomeBadge outcome={run.outcome} />
            <span>{[run.agent, moment(run.startedAt, { seconds: true })].filter(Boolean).join(' · ')}</span>
          </p>
        </div>
        {sessionKey && !run.withdrawn && (
          <a class="button" href={href(`/sessions/${sessionKey}`)}>
            Open its session
          </a>
        )}
        {links.map(({ name, url }) => (
          <a key={name} class="button" href={url.replaceAll('{traceId}', run.traceId)} rel="noreferrer" target="_blank">
            Open in {name} ↗
          </a>
        ))}
      </div>
      <RunNotices run={run} />
      <Usage run={run} />
      <div class="columns run">
        <div class="stack">
          {!run.erased && (
            <Card title="Conversation">
              <Conversation run={run} />
            </Card>
          )}
          {run.spans.length > 0 && (
            <Card title="Timeline" aside={counted(run.spans.length, 'span')}>
              <Timeline run={run} verdicts={ofSteps} />
            </Card>
          )}
        </div>
        <div class="stack">
          <Card title="Scores">{own.length > 0 ? <Scores verdicts={own} /> : <p class="muted">{whyUnscored}</p>}</Card>
          {ofSteps.length > 0 && (
            <Card title="Step scores" aside="also on the timeline">
              <Scores verdicts={ofSteps} run={run} />
            </Card>
          )}
          {ofSession.length > 0 && (
            <Card title="Session scores" aside="of all its turns">
              <Scores verdicts={ofSession} />
            </Card>
          )}
          {!run.withdrawn && !run.erased && <LabelCard runId={run.id} verdicts={own} />}
          {history.length > 0 && (
            <Card title="History" aside="in no figure">
              <History run={run} history={history} />
            </Card>
          )}
          <Card title="Details">
            <Details run={run} />
          </Card>
        </div>
      </div>
    </>
  );
}

export function RunPage({ id, query, links }: { id: string; query: Query; links: TraceLink[] }): VNode {
  return (
    <Stored<RunDetail> noun="run" id={id} query={query}>
      {(detail) => <Body detail={detail} links={links} />}
    </Stored>
  );
}
