// Counters: totals, their course over time, and what each region counted.
import { chart } from './chart.js';
import { regionPath } from './data.js';
import { element, fill, groupBy, section, total } from './dom.js';
import { compact, count, duration, share } from './format.js';
import { Grid, figureColumn } from './grid.js';

/** @typedef {import('./data.js').Counter} Counter */

/** @param {Counter[]} readings Of one event on one CPU. */
function counterCourse(readings) {
  if (readings.length < 2 || readings[0].interval_end_ns === null) return null;
  const x = { label: 'until', format: duration, values: readings.map((c) => c.interval_end_ns) };
  const label = readings[0].event ?? '';
  const line = { label, colour: 'accent', values: readings.map((c) => c.value) };
  return chart(`${label} in each interval`, x, [line], compact);
}

/** @param {Counter[]} counters */
function counterTotals(counters) {
  const rows = [...groupBy(counters, ({ event, cpu }) => `${cpu} ${event}`).values()].map((all) => {
    const intervals = all.filter((counter) => counter.interval_end_ns !== null);
    const readings = intervals.length ? intervals : all;
    const enabled = total(readings.map((c) => c.enabled_ns));
    const running = total(readings.map((c) => c.running_ns));
    return {
      ...all[0],
      readings,
      value: total(readings.map((c) => c.value)),
      coverage: running === null || !enabled ? null : running / enabled,
      mark: readings.some((c) => c.estimated) ? '~' : '',
    };
  });
  const detail = element('div');
  const grid = new Grid(
    'Counters',
    [
      { title: 'event', value: (row) => row.event },
      figureColumn(
        'CPU',
        (row) => row.cpu,
        (cpu) => String(cpu ?? 'all'),
      ),
      {
        title: 'value',
        value: (row) => row.value,
        show: (row) => row.mark + count(row.value),
        width: 190,
      },
      { title: 'unit', value: (row) => row.unit, width: 82 },
      figureColumn(
        'counted',
        (row) => row.coverage,
        (part) => share(part, 1),
      ),
    ],
    rows,
    { onSelect: (row) => fill(detail, [counterCourse(row.readings)]) },
  );
  return [grid.element, detail];
}

/** @param {import('./data.js').Profile} profile */
function regionCounters(profile) {
  const events = [...new Set(profile.region_counters.map(({ event }) => event))];
  const rows = [...groupBy(profile.region_counters, ({ region }) => region).values()];
  /** @type {import('./grid.js').Column<typeof rows[0]>[]} */
  const columns = events.map((event) =>
    figureColumn(
      event,
      (row) => total(row.filter((counter) => counter.event === event).map(({ value }) => value)),
      count,
      Math.max(130, 8 * event.length + 30),
    ),
  );
  columns.unshift({ title: 'region', value: (row) => regionPath(profile, row[0].region) });
  return [element('h3', {}, 'By region'), new Grid('Counters by region', columns, rows).element];
}

/** @param {import('./data.js').Profile} profile */
export function countersSection(profile) {
  const parts = [
    ...(profile.counters.length ? counterTotals(profile.counters) : []),
    ...(profile.region_counters.length ? regionCounters(profile) : []),
  ];
  return parts.length ? section('Counters', ...parts) : null;
}
