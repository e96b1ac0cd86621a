// Imbalance over threads and ranks: in total, and step by step.
import { regionPath } from './data.js';
import { element, fill, hint, section } from './dom.js';
import { count, share } from './format.js';
import { Grid, figureColumn, minor } from './grid.js';
import { threadBars } from './regions.js';

/** @typedef {import('./data.js').Profile} Profile */

/** @param {Profile} profile */
function totalsTable(profile) {
  const detail = element('div', { class: 'detail' });
  const grid = new Grid(
    'Imbalance',
    [
      { title: 'region', value: (row) => regionPath(profile, row.region) },
      {
        title: 'over',
        value: (row) => row.count,
        show: ({ count: entered, absent, over }) =>
          `${count(entered)}${absent ? ` of ${count(Number(entered) + absent)}` : ''} ${over}`,
        width: 130,
        minor: true,
      },
      minor(figureColumn('min', (row) => row.min_ns)),
      minor(figureColumn('mean', (row) => row.mean_ns)),
      minor(figureColumn('max', (row) => row.max_ns)),
      {
        title: 'slowest',
        value: (row) => row.max_at,
        show: (row) => `${row.over === 'ranks' ? 'rank' : 'tid'} ${row.max_at ?? 'n/a'}`,
        width: 110,
      },
      figureColumn('lost', (row) => row.lost_ns),
      {
        title: 'of max',
        value: (row) => Number(row.lost_ns) / (row.max_ns || 1),
        show: (row) => share(row.lost_ns, row.max_ns),
        width: 82,
        minor: true,
      },
    ],
    profile.imbalance,
    {
      sortBy: 'lost',
      onSelect: (row) => fill(detail, [threadBars(profile, row.region)]),
    },
  );

  return [
    hint('Lost is the maximum less the mean: what even shares would save.'),
    grid.element,
    detail,
  ];
}

/** @param {Profile} profile */
function stepsTable(profile) {
  const grid = new Grid(
    'Imbalance per step',
    [
      {
        title: 'region',
        value: (row) =>
          regionPath(profile, row.region) + (row.waiting ? ' (waits for other ranks)' : ''),
      },
      minor(figureColumn('steps', (row) => row.steps, count)),
      minor(figureColumn('mean', (row) => row.mean_ns)),
      minor(figureColumn('slowest', (row) => row.max_ns)),
      figureColumn('lost', (row) => row.lost_ns),
      figureColumn('hidden', (row) => row.hidden_ns),
      {
        title: 'worst step',
        value: (row) => row.worst_step,
        show: (row) => `${count(row.worst_step)}, rank ${row.worst_rank}`,
        width: 140,
        minor: true,
      },
    ],
    profile.step_imbalance,
    { sortBy: 'lost' },
  );
  return [
    element('h3', {}, 'Per step'),
    hint('Each step waits for its own slowest rank. Hidden is the loss that totals do not show.'),
    grid.element,
  ];
}

/** @param {Profile} profile */
export function imbalanceSection(profile) {
  if (!profile.imbalance.length) return null;
  return section(
    'Imbalance',
    ...totalsTable(profile),
    ...(profile.step_imbalance.length ? stepsTable(profile) : []),
  );
}
