// A parallel job: what became of its allocation, and its MPI calls.
import { hint, section } from './dom.js';
import { bytes } from './format.js';
import { Grid, countColumn, figureColumn, minor, shareColumn } from './grid.js';

/** @typedef {import('./data.js').Profile} Profile */

/** @type {Record<string, string>} */
const USE_WORDS = {
  compute: 'compute',
  mpi: 'MPI',
  imbalance: 'imbalance',
  openmp: 'OpenMP waits',
  io: 'I/O',
  ready: 'waiting for a CPU',
  other: 'other waits',
};

/** @param {Profile} profile */
export function jobSection({ allocation }) {
  const parts = allocation.filter(({ ns }) => ns !== null);
  const whole = parts.reduce((sum, { ns }) => sum + Number(ns), 0);
  if (!whole) return null;
  const grid = new Grid(
    'Allocation',
    [
      { title: 'use', value: (part) => USE_WORDS[part.use] ?? part.use },
      figureColumn('time', (part) => part.ns),
      shareColumn('share', (part) => part.ns, whole),
    ],
    parts,
    { sortBy: 'time' },
  );
  return section(
    'Allocation',
    hint('The time of all ranks and OpenMP threads. Imbalance is waiting in MPI for a late rank.'),
    grid.element,
  );
}

/** @param {Profile} profile */
export function mpiSection({ mpi_sites: sites }) {
  if (!sites.length) return null;
  const grid = new Grid(
    'MPI calls',
    [
      { title: 'call', value: (site) => site.function, width: 180 },
      { title: 'from', value: (site) => site.stack ?? '' },
      minor(countColumn('calls', (site) => site.calls)),
      minor(figureColumn('bytes', (site) => site.bytes, bytes)),
      figureColumn('time', (site) => site.wall_ns),
      figureColumn('waiting', (site) => site.wait_ns),
      minor(figureColumn('max', (site) => site.max_ns)),
    ],
    sites,
    { sortBy: 'time' },
  );
  return section('MPI calls', grid.element);
}
