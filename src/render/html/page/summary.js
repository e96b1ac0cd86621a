// The top of the page: what ran, the largest losses, and what to know about the figures.
import {
  element,
  facts,
  hint,
  largest,
  legend,
  section,
  stateBar,
  sumTimes,
  swatch,
} from './dom.js';
import { count, counted, duration } from './format.js';

/** @typedef {import('./data.js').Profile} Profile */

/** @param {Profile} profile */
export function profileTitle({ runs, processes }) {
  return runs[0]?.command ?? processes[0]?.name ?? 'Sojourn report';
}

/** @param {import('./data.js').Run[]} runs */
function describeEnding(runs) {
  const run = runs.find(({ signal, exit_code }) => signal !== null || exit_code) ?? runs[0];
  if (!run || (run.signal ?? run.exit_code) === null) return null;
  return run.signal === null ? `exit ${run.exit_code}` : `signal ${run.signal}`;
}

/** @param {Profile} profile */
export function profileFacts({ runs, processes, thread_groups: groups }) {
  const hosts = [...new Set(runs.map((run) => run.host))];
  const ranked = new Set(runs.map((run) => run.rank ?? 0)).size === runs.length;
  const started = runs[0]?.started_unix_ns;
  const elapsed = largest(runs.map((run) => run.elapsed_ns));
  const threads = groups.reduce((sum, group) => sum + group.count, 0);
  /** @type {[string, string | null | undefined | false | 0][]} */
  const pairs = [
    ['elapsed', elapsed && duration(elapsed)],
    ['ended', describeEnding(runs)],
    [ranked ? 'ranks' : 'recordings', runs.length > 1 && count(runs.length)],
    ['processes', processes.length > runs.length && count(processes.length)],
    ['threads', threads && count(threads)],
    ['CPUs', runs.length === 1 && runs[0].cpus && count(runs[0].cpus)],
    ['host', hosts.length > 1 ? counted(hosts.length, 'host') : hosts[0]],
    ['started', started && new Date(started / 1e6).toLocaleString()],
  ];
  return facts(pairs.flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

/** @param {Profile} profile */
export function filterNotice({ filters }) {
  const options = Object.entries(filters[0] ?? {}).filter(([, value]) => value);
  if (!options.length) return null;
  const words = options.map(([name, value]) => `--${name} ${value}`).join(' ');
  return element(
    'p',
    { class: 'banner', role: 'note' },
    `Filtered by ${words}. This page shows only a part of the recording.`,
  );
}

/** @param {Profile} profile */
export function lossesSection({ losses, programs, threads, bottlenecks }) {
  if (!threads.length && !losses.length) return null;
  const items = losses.map(({ ns, state, text }) =>
    element(
      'li',
      {},
      swatch(state),
      element('b', {}, duration(ns)),
      element('span', {}, ` ${text}`),
    ),
  );
  const time = sumTimes(programs.map((program) => program.time));
  return section(
    items.length || !bottlenecks.length ? 'Largest losses' : 'States',
    items.length > 0 && element('ol', { class: 'losses' }, ...items),
    !items.length &&
      !bottlenecks.length &&
      element('p', {}, 'No loss stands out: no wait held up the work for 2% of the run and 1 ms.'),
    threads.length > 0 &&
      element(
        'div',
        { class: 'whole' },
        hint(`All threads together, ${duration(time[0])}:`),
        stateBar(time),
        legend(time),
      ),
  );
}

/** @param {string[]} notices */
export function noticesSection(notices) {
  if (!notices.length) return null;
  const items = notices.map((text) => element('li', {}, text));
  return section('Notes', element('ul', { class: 'notices' }, ...items));
}

/** @param {Profile} profile */
export function profileNotices({ drops, warnings }) {
  return noticesSection([
    ...drops.map((drop) => `Dropped ${count(drop.count)} ${drop.what}: ${drop.remedy}.`),
    ...warnings.map(({ text }) => `Warning: ${text}`),
  ]);
}
