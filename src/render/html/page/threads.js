// Where each kind of thread spent its time, and each process.
import { isProcessTree, shortCommand } from './data.js';
import { element, fill, section } from './dom.js';
import { Grid, countColumn, figureColumn, minor, stateColumns } from './grid.js';

/** @typedef {import('./data.js').Profile} Profile */

/** @param {Profile} profile */
export function threadsSection({ thread_groups: groups, programs }) {
  if (!groups.length) return null;
  /** @param {import('./data.js').ThreadGroup} group */
  const label = ({ program, name, main, estimated }) => {
    const owner = programs[program].name;
    const own = main ? owner : `${owner}: ${name === owner ? 'other threads' : name}`;
    return estimated ? `${own} (estimated)` : own;
  };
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
  return section('Threads', grid.element);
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
