// Garbage collection: the heap and the pauses over time, and their sums by cause.
import { chart } from './chart.js';
import { processLabel } from './data.js';
import { element, facts, fill, groupBy, largest, picker, section, total } from './dom.js';
import { bytes, count, duration } from './format.js';
import { Grid, countColumn, figureColumn, minor } from './grid.js';

/** @typedef {import('./data.js').Collection} Collection */

/** @param {Collection} collection One with several pauses has their sum as its `pause_ns`. */
function longestPause(collection) {
  return collection.max_pause_ns ?? collection.pause_ns;
}

/** @param {Collection[]} collections */
function collectionCharts(collections) {
  const timed = collections.every(({ start_ns }) => start_ns !== null);
  if (timed) collections.sort((a, b) => Number(a.start_ns) - Number(b.start_ns));
  const starts = collections.map(({ start_ns }, i) => (timed ? start_ns : i + 1));
  const x = { label: timed ? 'at' : 'collection', format: timed ? duration : count };
  /** @type {(lines: import('./chart.js').ChartSeries[]) => typeof lines} */
  const measured = (lines) => lines.filter(({ values }) => values.some((value) => value !== null));
  const heap = measured([
    {
      label: 'used',
      colour: 'accent',
      values: collections.flatMap((c) => [c.used_before_bytes, c.used_bytes]),
    },
    { label: 'size', colour: 'muted', values: collections.flatMap((c) => [null, c.total_bytes]) },
  ]);
  const pauses = measured([
    { label: 'longest pause', colour: 'gc', bars: true, values: collections.map(longestPause) },
    { label: 'stalled', colour: 'muted', values: collections.map((c) => c.stall_ns || null) },
  ]);
  const edges = starts.flatMap((start) => [start, start]);
  return [
    heap.length > 0 &&
      chart('Heap, before and after each collection', { ...x, values: edges }, heap, bytes),
    pauses.length > 0 && chart('Pauses', { ...x, values: starts }, pauses, duration),
  ];
}

/** @param {Collection[]} collections */
function causesTable(collections) {
  const groups = [...groupBy(collections, ({ kind, cause }) => `${kind} ${cause}`).values()];
  /** @param {Collection} collection */
  const freed = ({ used_before_bytes: before, used_bytes: after }) =>
    before === null || after === null ? null : Math.max(before - after, 0);
  /** @type {Grid<Collection[]>} */
  const grid = new Grid(
    'Collections',
    [
      { title: 'kind', value: (group) => group[0].kind ?? 'collection' },
      { title: 'cause', value: (group) => group[0].cause ?? 'n/a' },
      minor(countColumn('count', (group) => group.length)),
      figureColumn('paused', (group) => total(group.map((c) => c.pause_ns))),
      minor(figureColumn('longest', (group) => largest(group.map(longestPause)) || null)),
      minor(figureColumn('freed', (group) => total(group.map(freed)), bytes, 100)),
    ],
    groups,
    { sortBy: 'paused' },
  );
  return grid.element;
}

/** @param {string} text The text report's section, which opens with lines of "Label: text". */
function summaryFacts(text) {
  const [opening] = text.trim().split('\n\n');
  const lines = [...opening.matchAll(/^([\w ]+): +(.*)$/gm)];
  const list = facts(lines.map(([, label, words]) => [label, words]));
  list.classList.add('summary');
  return list;
}

/** @param {import('./data.js').Profile} profile */
export function collectionsSection(profile) {
  const heaps = [...groupBy(profile.collections, (c) => `${c.process} ${c.runtime}`).values()];
  if (!heaps.length) return null;
  heaps.sort((a, b) => b.length - a.length);
  const named = heaps.map((collections) => {
    const [{ process, runtime }] = collections;
    const name =
      process === null ? (runtime ?? 'heap') : `${processLabel(profile, process)} (${runtime})`;
    return { name, collections };
  });
  const content = element('div');
  const choice = picker('Which heap', named, ({ collections }) =>
    fill(content, [
      element('div', { class: 'pair' }, ...collectionCharts(collections)),
      causesTable(collections),
    ]),
  );
  return section(
    'Garbage collection',
    summaryFacts(profile.collection_summary ?? ''),
    element('div', { class: 'tools' }, choice),
    content,
  );
}
