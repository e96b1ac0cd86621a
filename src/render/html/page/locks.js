// Locks: who waited for each, where, and on whom.
import { histogram } from './chart.js';
import { regionPath } from './data.js';
import { element, fill, groupBy, hint, largest, section, total } from './dom.js';
import { duration, share } from './format.js';
import { Grid, countColumn, figureColumn } from './grid.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').Lock} Lock
 * @typedef {Lock & {label: string, parent: number | null, worst: Lock}} LockRow
 */

/**
 * @param {string} title
 * @param {string | null} stack
 */
function stackList(title, stack) {
  const frames = (stack ?? '')
    .split('\n')
    .filter(Boolean)
    .map((frame) => element('li', {}, frame));
  return element(
    'figure',
    {},
    element('figcaption', {}, title),
    frames.length ? element('ol', { class: 'stack' }, ...frames) : hint('Not known.'),
  );
}

/** @param {LockRow} row */
function lockDetail({ worst, parent }) {
  const which = parent === null ? ', where it cost most' : '';
  const held = worst.event?.endsWith('-hold');
  return [
    element('h3', {}, `${worst.lock ?? 'A lock'}${which}`),
    worst.estimated !== null &&
      hint(`Estimated: ${worst.estimated.trim().replaceAll('\n', ', ')}.`),
    element(
      'div',
      { class: 'pair' },
      stackList(held ? 'Holder' : 'Waiter', worst.stack ?? worst.caller),
      !held && stackList('Holder', worst.holder_stack ?? worst.holder),
      histogram(held ? 'holds' : 'waits', worst.histogram),
    ),
  ];
}

/**
 * Waits, holds, barriers and errors do not add up, so a lock has a row for each.
 * @param {Lock} lock
 */
function lockHeading({ lock, event, space }) {
  const kind = event?.match(/hold|barrier|error/)?.[0];
  const remarks = [space === 'kernel' && space, kind].filter(Boolean).join(', ');
  return `${lock ?? 'unnamed'}${remarks && ` (${remarks})`}`;
}

/** @param {Lock[]} locks */
function lockRows(locks) {
  /** @type {LockRow[]} */
  const rows = [];
  for (const [label, sites] of groupBy(locks, lockHeading)) {
    const parent = rows.length;
    const worst = sites.reduce((a, b) => (Number(b.total_ns) > Number(a.total_ns) ? b : a));
    rows.push({
      ...worst,
      label,
      parent: null,
      worst,
      event: null,
      region: null,
      holder: null,
      count: total(sites.map((site) => site.count)),
      total_ns: total(sites.map((site) => site.total_ns)),
      spin_ns: total(sites.map((site) => site.spin_ns)),
      max_ns: largest(sites.map((site) => site.max_ns)) || null,
    });
    for (const site of sites)
      rows.push({ ...site, label: site.caller ?? 'unknown', parent, worst: site });
  }
  return rows;
}

/** @param {import('./data.js').LockWait} wait */
function unfinishedWait({ deadlocked, tid, waited_ns, lock, caller, holder, holder_tid }) {
  const by =
    holder_tid === null ? '' : `, held by thread ${holder_tid}${holder ? ` from ${holder}` : ''}`;
  return element(
    'li',
    {},
    Boolean(deadlocked) && element('b', {}, 'Deadlock: '),
    `thread ${tid} was still waiting for ${lock} in ${caller} after ${duration(waited_ns)}${by}.`,
  );
}

/** @param {Profile} profile */
export function locksSection(profile) {
  if (!profile.locks.length && !profile.lock_waits.length) return null;
  const waits =
    profile.lock_waits.length > 0 &&
    element('ul', { class: 'notices' }, ...profile.lock_waits.map(unfinishedWait));
  if (!profile.locks.length) return section('Locks', waits);
  const detail = element('div', { class: 'detail' });
  const grid = new Grid(
    'Locks',
    [
      { title: 'lock and waiter', value: (row) => row.label },
      { title: 'holder', value: (row) => row.holder },
      { title: 'region', value: (row) => regionPath(profile, row.region) },
      { title: 'event', value: (row) => row.event, width: 125 },
      countColumn('count', (row) => row.count),
      figureColumn('total', (row) => row.total_ns),
      figureColumn('longest', (row) => row.max_ns),
      figureColumn(
        'spin',
        (row) => row.spin_ns && row.spin_ns / (row.total_ns || 1),
        (part) => share(part, 1),
        60,
      ),
    ],
    lockRows(profile.locks),
    {
      parentOf: (row) => row.parent,
      onSelect: (row) => fill(detail, lockDetail(row)),
      sortBy: 'total',
    },
  );
  return section('Locks', waits, grid.element, detail);
}
