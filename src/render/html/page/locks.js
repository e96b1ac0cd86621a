// Locks: who waited for each, where, and on whom.
import { histogram } from './chart.js';
import { regionPath } from './data.js';
import { element, fill, groupBy, hint, largest, section, total } from './dom.js';
import { duration } from './format.js';
import { Grid, countColumn, figureColumn, minor, shareColumn } from './grid.js';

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
function lockDetail({ worst, parent, histogram: lengths }) {
  const which = parent === null ? ', where it cost most' : '';
  const held = worst.event?.endsWith('-hold');
  const estimated = worst.estimated?.split('\n') ?? [];
  const holder = worst.holder_stack
    ? stackList('Holder (sampled)', worst.holder_stack)
    : stackList('Holder', worst.holder);
  return [
    element('h3', {}, `${worst.lock ?? 'A lock'}${which}`),
    estimated.includes('total_ns') && hint('This time is estimated from samples.'),
    estimated.includes('event') && hint('The split between spinning and blocking is estimated.'),
    element(
      'div',
      { class: 'pair' },
      stackList(held ? 'Holder' : 'Waiter', worst.stack ?? worst.caller),
      !held && worst.event !== 'barrier-wait' && holder,
      histogram(held ? 'holds' : 'waits', lengths),
    ),
  ];
}

/**
 * Of the call site with the largest sum, the stack with the largest, and of that the holder.
 * @param {Lock[]} locks
 */
function costliest(locks) {
  /** @param {Lock[]} group */
  const sum = (group) => Number(total(group.map((lock) => lock.total_ns)));
  let best = locks;
  for (const key of /** @type {const} */ (['caller', 'stack', 'holder', 'holder_stack'])) {
    const groups = [...groupBy(best, (lock) => lock[key]).values()];
    best = groups.map((group) => ({ group, ns: sum(group) })).sort((a, b) => b.ns - a.ns)[0].group;
  }
  return best[0];
}

/**
 * @param {Lock[]} locks
 * @param {string} label
 * @param {number | null} parent
 * @returns {LockRow}
 */
function summedRow(locks, label, parent) {
  const worst = costliest(locks);
  return {
    ...worst,
    label,
    parent,
    worst,
    count: total(locks.map((lock) => lock.count)),
    total_ns: total(locks.map((lock) => lock.total_ns)),
    spin_ns: total(locks.map((lock) => lock.spin_ns)),
    max_ns: largest(locks.map((lock) => lock.max_ns)) || null,
    histogram: locks.flatMap((lock) => lock.histogram),
  };
}

/**
 * The caller, and where it has several stacks, the first function that tells this one apart.
 * @param {Lock} lock
 * @param {Map<string, Lock[]>} byCaller
 */
function placeLabel({ caller, stack }, byCaller) {
  const other = byCaller.get(caller ?? '')?.find((lock) => lock.stack !== stack);
  const theirs = other?.stack?.split('\n');
  const from = theirs && stack?.split('\n').find((frame, depth) => frame !== theirs[depth]);
  return `${caller ?? 'unknown'}${from ? ` ← ${from.replace(/(\+0x\w+)?( \(.*:\d+\))?$/, '')}` : ''}`;
}

/**
 * A row for each lock, and beneath it one for each place, whichever process it was in.
 * @param {Lock[]} locks
 */
function lockRows(locks) {
  /** @type {LockRow[]} */
  const rows = [];
  const named = groupBy(
    locks,
    ({ lock, space }) => `${lock ?? 'unnamed'}${space === 'kernel' ? ' (kernel)' : ''}`,
  );
  for (const [name, all] of named) {
    const parent = rows.length;
    rows.push({ ...summedRow(all, name, null), event: null, region: null, holder: null });
    const places = groupBy(all, (lock) =>
      JSON.stringify([lock.event, lock.caller, lock.stack, lock.holder, lock.region]),
    );
    const byCaller = groupBy(all, (lock) => lock.caller ?? '');
    for (const alike of places.values())
      rows.push(summedRow(alike, placeLabel(alike[0], byCaller), parent));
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

/**
 * @param {Profile} profile
 * @param {string} title
 * @param {Lock[]} locks
 */
function lockTable(profile, title, locks) {
  const detail = element('div', { class: 'detail' });
  /** @type {(import('./grid.js').Column<LockRow> | false)[]} */
  const columns = [
    { title: 'lock and caller', value: (row) => row.label },
    locks.some((lock) => lock.holder) && { title: 'holder', value: (row) => row.holder },
    locks.some((lock) => lock.region !== null) && {
      title: 'region',
      value: (row) => regionPath(profile, row.region),
      minor: true,
    },
    { title: 'event', value: (row) => row.event, width: 125, minor: true },
    minor(countColumn('count', (row) => row.count)),
    figureColumn('total', (row) => row.total_ns),
    minor(figureColumn('longest', (row) => row.max_ns)),
    locks.some((lock) => lock.spin_ns !== null) &&
      minor(shareColumn('spin', (row) => row.spin_ns && row.spin_ns / (row.total_ns || 1), 1, 60)),
  ];
  const grid = new Grid(
    title,
    columns.filter((column) => column !== false),
    lockRows(locks),
    {
      parentOf: (row) => row.parent,
      onSelect: (row) => fill(detail, lockDetail(row)),
      sortBy: 'total',
    },
  );
  grid.heads[0].classList.add('third');
  return [grid.element, detail];
}

/** @param {Profile} profile */
export function locksSection(profile) {
  if (!profile.locks.length && !profile.lock_waits.length) return null;
  const waits = profile.lock_waits.map(unfinishedWait);
  // These do not add up with waits for locks, nor with each other.
  const kinds = groupBy(
    profile.locks,
    ({ event }) => event?.match(/barrier|hold|error/)?.[0] ?? 'lock',
  );
  const tables = Object.entries({
    lock: 'Locks',
    barrier: 'Barriers',
    hold: 'Holds',
    error: 'Errors',
  }).flatMap(([kind, title]) => {
    const locks = kinds.get(kind);
    return locks
      ? [kind !== 'lock' && element('h3', {}, title), ...lockTable(profile, title, locks)]
      : [];
  });
  return section(
    'Locks',
    waits.length > 0 && element('ul', { class: 'notices' }, ...waits),
    ...tables,
  );
}
