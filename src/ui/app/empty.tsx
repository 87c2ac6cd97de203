import type { VNode } from 'preact';
import type { Facets, Setup } from '../../server/api/shapes.js';
import { Empty } from '../components/basics.js';
import { moment } from '../components/format.js';
import { href, type Route } from './route.js';

export function NoStore({ why }: { why: NonNullable<Setup['noStore']> }): VNode {
  return why === 'memory' ? (
    <Empty title="This server keeps no runs">
      <p>
        It was started with <code>--memory</code>, so runs are scored and sent to the sinks, but not stored. To see them
        here, start it with a data folder instead:
      </p>
      <pre>aaa serve --data .aaa</pre>
    </Empty>
  ) : (
    <Empty title="The runs are on another process">
      <p>
        This one does not have the role <code>store</code>. Open the address of the one that does, or add{' '}
        <code>store</code> to <code>--roles</code>.
      </p>
    </Empty>
  );
}

export function NoRuns({ stored, route }: { stored: Facets['stored']; route: Route }): VNode {
  if (stored === null) {
    return (
      <Empty title="No runs yet">
        <p>Send your agent's OpenTelemetry to this server:</p>
        <pre>OTEL_EXPORTER_OTLP_ENDPOINT={new URL('.', location.href).href.replace(/\/$/, '')}</pre>
        <p>
          A run shows up here by itself, shortly after its last span. To look around with example traffic, run{' '}
          <code>aaa demo</code>.
        </p>
      </Empty>
    );
  }
  const { range, from, to, before: _, ...filters } = route.query;
  return (
    <Empty title="No runs match">
      <p>Widen the time or remove a filter. The newest stored run started at {moment(stored.last)}.</p>
      <div class="filters">
        {(range !== 'all' || from || to) && (
          <a class="button" href={href(route.path, { ...filters, range: 'all' })}>
            Look through all time
          </a>
        )}
        {Object.keys(filters).length > 0 && (
          <a class="button" href={href(route.path, { range, from, to })}>
            Clear filters
          </a>
        )}
      </div>
    </Empty>
  );
}
