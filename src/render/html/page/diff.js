// The page of `sojourn diff`, drawn from its JSON.
import { diffFlameSection } from './diff_flame.js';
import { STATES, element, facts, fill, hint, legend, section, stateBar } from './dom.js';
import { count, counted, duration, share } from './format.js';
import { Grid, figureColumn, minor } from './grid.js';
import { noticesSection } from './summary.js';

/**
 * @typedef {Record<string, number | null>} DiffTime
 * @typedef {{time?: DiffTime, critical_path?: DiffTime, compared_ns: number}} DiffSide
 * @typedef {{path?: string[], lock?: string, text?: string, verdict: string, fails: boolean,
 *   old: DiffSide | null, new: DiffSide | null, change_ns: number,
 *   change_percent: number | null, noise_ns: number | null, why: string | null}} Change
 * @typedef {{old: {path: string, runs: number}, new: {path: string, runs: number},
 *   fail_over_percent: number | null, failed: boolean, findings: string[], run: Change,
 *   regions: Change[], locks: Change[], bottlenecks: Change[], warnings: string[],
 *   frames: [number, number | null, string, number, number][]}} Diff
 */

const SHOWN_FINDINGS = 10;
const HUGE_PERCENT = 999.5;

/** @param {DiffSide | null} side */
function sideNs(side) {
  return side?.compared_ns ?? null;
}

/** @param {DiffSide | null} side */
function sideTime(side) {
  const time = side?.critical_path ?? side?.time;
  return ['wall', ...STATES].map((part) => time?.[`${part}_ns`] ?? null);
}

/** @param {Change} change */
function changeSize({ change_ns: ns, change_percent: percent, lock, text }) {
  const size =
    percent === null || text || (lock && percent >= HUGE_PERCENT)
      ? duration(ns)
      : `${percent.toFixed(Math.abs(percent) < 9.95 ? 1 : 0)}%`;
  return ns < 0 ? size : `+${size}`;
}

/** @param {Change} change */
function noiseSize({ noise_ns: ns, old, new: now }) {
  if (!old || !now || !sideNs(old)) return '';
  return 100 * Number(ns) < HUGE_PERCENT * Number(sideNs(old)) ? share(ns, sideNs(old)) : '>999%';
}

/** @param {Change} change */
function pairedBars(change) {
  const times = [sideTime(change.old), sideTime(change.new)];
  const longer = Math.max(...times.map(([ns]) => Number(ns))) || 1;
  return element(
    'div',
    { class: 'paired' },
    ...times.map((time) => stateBar(time, Number(time[0]) / longer)),
  );
}

/**
 * @param {string} label
 * @param {Change[]} changes
 */
function changesSection(label, changes) {
  if (!changes.length) return null;

  /** @type {number[]} */
  const lastAtDepth = [];
  const rows = changes.map((change, index) => {
    const depth = change.path?.length ?? 1;
    lastAtDepth[depth] = index;
    return { ...change, parent: lastAtDepth[depth - 1] ?? null };
  });

  /** @type {(import('./grid.js').Column<typeof rows[0]> | false)[]} */
  const columns = [
    { title: 'name', value: (row) => row.path?.at(-1) ?? row.lock ?? row.text ?? '' },
    minor(figureColumn('old', (row) => sideNs(row.old))),
    minor(figureColumn('new', (row) => sideNs(row.new))),
    { title: 'change', value: (row) => row.change_ns, show: changeSize, width: 90 },
    rows[0].noise_ns !== null && {
      title: 'noise',
      value: (row) => row.noise_ns,
      show: noiseSize,
      width: 76,
      minor: true,
    },
    {
      title: 'verdict',
      value: (row) => (row.fails ? 'FAILS' : row.verdict),
      show: (row) => (row.fails ? element('b', { class: 'failed' }, 'FAILS') : row.verdict),
      width: 90,
    },
    Boolean(rows[0].path) && {
      title: 'old above new',
      value: (row) => row.change_ns,
      show: pairedBars,
      width: 170,
      minor: true,
    },
    { title: 'why', value: (row) => row.why, minor: true },
  ];

  const detail = element('p', { class: 'detail' });
  const grid = new Grid(
    label,
    columns.filter((column) => column !== false),
    rows,
    {
      parentOf: (row) => row.parent,
      sortBy: 'change',
      onSelect: ({ path, lock, text, why }) =>
        fill(
          detail,
          why ? [element('b', {}, path?.join('/') ?? lock ?? text ?? ''), `: ${why}`] : [],
        ),
    },
  );
  grid.heads.at(-1)?.style.setProperty('width', '34%');
  return section(label, grid.element, detail);
}

/** @param {Diff} diff */
export function diffFacts(diff) {
  const { run } = diff;
  return facts([
    ['old', `${duration(sideNs(run.old))}, ${counted(diff.old.runs, 'run')}`],
    ['new', `${duration(sideNs(run.new))}, ${counted(diff.new.runs, 'run')}`],
    ['the whole run', `${changeSize(run)}, ${run.verdict}`],
  ]);
}

/** @param {Diff} diff */
export function diffSections(diff) {
  const { findings, failed, fail_over_percent: limit, run } = diff;
  const items = findings.slice(0, SHOWN_FINDINGS).map((text) => element('li', {}, text));
  const whole = run.new?.critical_path ? 'What set the elapsed time' : 'All threads together';
  const gate = `${failed ? 'Failed: something' : 'Passed: nothing'} that matters is more than ${limit}% slower.`;
  return [
    section(
      'What changed',
      limit !== null && element('p', { class: failed ? 'gate failed' : 'gate' }, gate),
      items.length
        ? element('ol', { class: 'losses' }, ...items)
        : element('p', {}, 'No change stands out.'),
      findings.length > items.length &&
        hint(`${count(findings.length - items.length)} more are in the tables.`),
      run.noise_ns === null &&
        hint('One run a side cannot tell change from noise; folders of repeated runs can.'),
      element(
        'div',
        { class: 'whole' },
        hint(`${whole}, old above new. The figures are the new ones.`),
        pairedBars(run),
        legend(sideTime(run.new)),
      ),
    ),
    noticesSection(diff.warnings.map((text) => `Warning: ${text}`)),
    diffFlameSection(diff),
    changesSection('Bottlenecks', diff.bottlenecks),
    changesSection('Regions', diff.regions),
    changesSection('Locks', diff.locks),
  ];
}
