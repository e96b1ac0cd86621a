// Counters: totals, their course over time, and what each region counted.
import { chart } from './chart.js';
import { regionPath } from './data.js';
import { element, fill, groupBy, hint, section, total } from './dom.js';
import { compact, count, duration } from './format.js';
import { Grid, figureColumn, minor, shareColumn } from './grid.js';

/** @typedef {import('./data.js').Counter} Counter */

/**
 * @param {import('./format.js').Figure} value
 * @param {string | null} unit
 */
function inUnit(value, unit) {
  if (unit === 'ns') return duration(value);
  return unit && value !== null ? `${count(value)} ${unit}` : count(value);
}

/**
 * Their sum. One that was scaled up is marked, with the least share of the time that was counted.
 * @param {import('./data.js').RegionCounter[]} counters Of one event.
 */
export function regionCount(counters) {
  if (!counters.length) return '';
  const value = total(counters.map((counter) => counter.value));
  const coverage = counters.reduce(
    (least, c) => (c.enabled_ns ? Math.min(least, Number(c.running_ns) / c.enabled_ns) : least),
    1,
  );
  const text = inUnit(value, counters[0].unit);
  return value === null || coverage === 1 ? text : `~${text} (${Math.floor(100 * coverage)}%)`;
}

/** @param {Counter[]} readings Of one event on one CPU. */
function counterCourse(readings) {
  if (readings.length < 2 || readings[0].interval_end_ns === null) return null;
  const x = { label: 'until', format: duration, values: readings.map((c) => c.interval_end_ns) };
  const label = readings[0].event ?? '';
  const line = { label, colour: 'accent', values: readings.map((c) => c.amount ?? c.value) };
  const format = readings[0].unit === 'ns' ? duration : compact;
  return chart(`${label} in each interval`, x, [line], format);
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
      value: total(readings.map((c) => c.amount ?? c.value)),
      coverage: running === null || !enabled ? null : running / enabled,
      mark: readings.some((c) => c.estimated) ? '~' : '',
    };
  });

  const detail = element('div', { class: 'detail' });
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
        show: (row) => row.mark + inUnit(row.value, row.unit),
        width: 190,
      },
      minor(shareColumn('counted', (row) => row.coverage, 1)),
    ],
    rows,
    { onSelect: (row) => fill(detail, [counterCourse(row.readings)]) },
  );

  const problems = new Set(
    rows.flatMap(({ event, problem }) => (problem ? [`${event} is n/a: ${problem}`] : [])),
  );
  return [grid.element, detail, ...[...problems].map((problem) => hint(problem))];
}

/** @param {import('./data.js').Profile} profile */
function regionCounters(profile) {
  const events = [...new Set(profile.region_counters.map(({ event }) => event))];
  const rows = [...groupBy(profile.region_counters, ({ region }) => region).values()];
  /** @type {import('./grid.js').Column<typeof rows[0]>[]} */
  const columns = events.map((event) => {
    /** @param {typeof rows[0]} row */
    const own = (row) => row.filter((counter) => counter.event === event);
    return {
      title: event,
      value: (row) => total(own(row).map(({ value }) => value)),
      show: (row) => regionCount(own(row)),
      width: Math.max(170, 8 * event.length + 30),
    };
  });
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
