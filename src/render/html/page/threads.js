// Where each kind of thread spent its time, and each process.
import { bottleneckBanner } from './bottlenecks.js';
import { isProcessTree, shortCommand } from './data.js';
import { element, fill, groupBy, section, sumTimes } from './dom.js';
import { Grid, countColumn, figureColumn, minor, stateColumns } from './grid.js';
import { shareBars } from './regions.js';
import { timeOfSample } from './samples.js';

/** @typedef {import('./data.js').Profile} Profile */

/**
 * @param {Profile} profile
 * @param {import('./data.js').Sample[]} samples A bottleneck's.
 */
function bottleneckThreads(profile, samples) {
  const shares = [...groupBy(samples, ({ thread }) => thread)].flatMap(([thread, own]) =>
    thread === null ? [] : { thread, time: sumTimes(own.map((one) => timeOfSample(one, true))) },
  );
  return shares.length > 0 && shareBars(profile, "Each thread's part in it", shares);
}

/** @param {Profile} profile */
export function threadsSection(profile) {
  const groups = profile.thread_groups;
  if (!groups.length) return null;
  /** @param {import('./data.js').ThreadGroup} group */
  const label = (group) => group.name + (group.estimated ? ' (estimated)' : '');
  const grid = new Grid(
    'Threads',
    [
      { title: 'thread', value: label },
      minor(countColumn('count', (group) => group.count)),
      figureColumn('wall', (group) => group.time[0]),
      ...stateColumns(groups),
    ],
    groups,
    { sortBy: 'wall' },
  );
  const parts = element('div', { class: 'parts' });
  const banner = bottleneckBanner('The threads of:', (chosen) =>
    fill(parts, [chosen && bottleneckThreads(profile, chosen.samples)]),
  );
  return section('Threads', banner, parts, grid.element);
}

/** @param {Profile} profile */
export function processesSection(profile) {
  if (!isProcessTree(profile)) return null;
  const { processes } = profile;
  const detail = element('p', { class: 'detail' });
  const grid = new Grid(
    'Processes',
    [
      { title: 'command', value: shortCommand },
      minor(
        figureColumn(
          'pid',
          ({ pid }) => pid,
          (pid) => String(pid ?? 'n/a'),
        ),
      ),
      minor(figureColumn('started', ({ start_ns }) => start_ns)),
      figureColumn('elapsed', ({ elapsed_ns }) => elapsed_ns),
      figureColumn('running', ({ time }) => time[1], undefined, 90),
      minor(stateColumns(processes)[0]),
    ],
    processes,
    { sortBy: 'running', onSelect: ({ command }) => fill(detail, [command]) },
  );
  grid.heads[0].classList.add('wide');
  return section('Processes', grid.element, detail);
}
