// What set the elapsed time. One line can be chosen, and other sections then show its part.
import { follow, goTo, keep } from './address.js';
import { button, element, fill, hint, largest, section, swatch } from './dom.js';
import { counted, duration, share } from './format.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').Sample} Sample
 * @typedef {import('./data.js').Interval} Interval
 * @typedef {{text: string, samples: Sample[], intervals: Interval[]}} ChosenBottleneck
 */

const SHOWN_BOTTLENECKS = 8;
const SMALL_BOTTLENECK_SHARE = 0.01;

/** @type {((chosen: ChosenBottleneck | null) => void)[]} */
const bottleneckWatchers = [];

/**
 * Intervals tell waits apart by their stacks, but not what ran between them.
 * @param {Pick<Sample, 'thread' | 'state' | 'cause' | 'object' | 'stack'>} record
 */
function intervalKey({ thread, state, cause, object, stack }) {
  const waits = state !== 'run' && state !== 'ready';
  return JSON.stringify(waits ? [thread, state, cause, object, stack] : [thread, state]);
}

/**
 * @param {Profile} profile
 * @param {number} index
 * @returns {ChosenBottleneck}
 */
function samplesOf(profile, index) {
  const line = profile.bottlenecks[index];
  const samples = profile.wall_samples.filter((_, i) => profile.bottleneck_of_sample[i] === index);
  // A line that no samples add up to, as after a merge of many ranks, stands for itself.
  if (!samples.length) {
    samples.push({ ...line, idle: 0, count: 0, wall_ns: line.ns, critical_ns: line.ns });
  }

  const keys = new Set(samples.map(intervalKey));
  const alike = profile.intervals.filter((interval) => keys.has(intervalKey(interval)));
  const critical = alike.filter((interval) => interval.critical);
  const intervals = critical.length ? critical : alike;
  return { text: profile.bottleneck_words[index].what, samples, intervals };
}

/** @param {ChosenBottleneck | null} chosen */
function tellBottleneck(chosen) {
  for (const watcher of bottleneckWatchers) watcher(chosen);
}

/**
 * A line that says which bottleneck a section shows, and lets go of it.
 * @param {string} lead
 * @param {(chosen: ChosenBottleneck | null) => void} show
 */
export function bottleneckBanner(lead, show) {
  const banner = element('p', { class: 'banner', hidden: true });
  const clear = button('Show all', () => {
    keep('bottleneck', '');
    tellBottleneck(null);
  });
  bottleneckWatchers.push((chosen) => {
    banner.hidden = !chosen;
    fill(banner, chosen ? [element('span', {}, `${lead} ${chosen.text}`), clear] : []);
    show(chosen);
  });
  return banner;
}

/**
 * @param {Profile} profile
 * @param {number} index
 */
function bottleneckLinks(profile, index) {
  const chosen = { bottleneck: String(index + 1), frame: '' };
  const unfiltered = Object.fromEntries(
    ['source', 'state', 'cause', 'thread', 'region'].map((key) => [key, '']),
  );
  const showIntervals = () => {
    goTo('timeline', chosen);
    const { intervals } = samplesOf(profile, index);
    document.dispatchEvent(new CustomEvent('showspans', { detail: intervals }));
  };
  return element(
    'span',
    { class: 'links' },
    profile.wall_samples.length > 0 &&
      button('Stacks', () => goTo('flame-graph', { ...chosen, ...unfiltered })),
    profile.threads.length > 0 && button('Threads', () => goTo('threads', chosen)),
    profile.intervals.length > 0 && button('Timeline', showIntervals),
  );
}

/** @param {Profile} profile */
export function bottlenecksSection(profile) {
  const { bottlenecks: lines, bottleneck_words: words, runs, filters } = profile;
  if (!lines.length) return null;
  const elapsed = largest(runs.map((run) => run.elapsed_ns));
  follow('bottleneck', (text) =>
    tellBottleneck(lines[Number(text) - 1] ? samplesOf(profile, Number(text) - 1) : null),
  );

  /** @type {(line: import('./data.js').Bottleneck, index: number) => HTMLElement} */
  const item = ({ ns, state }, index) =>
    element(
      'li',
      {},
      swatch(state),
      element('b', {}, duration(ns)),
      element('span', { class: 'part' }, ` ${share(ns, elapsed)}`),
      element(
        'span',
        { class: 'what' },
        ` ${words[index].what} `,
        element('small', {}, words[index].who),
      ),
      bottleneckLinks(profile, index),
    );
  const first = lines.filter(
    ({ ns }, i) => i === 0 || (i < SHOWN_BOTTLENECKS && ns >= SMALL_BOTTLENECK_SHARE * elapsed),
  );
  const list = element('ol', { class: 'bottlenecks' }, ...first.map(item));
  const rest = lines.slice(first.length);
  const restNs = rest.reduce((sum, { ns }) => sum + ns, 0);
  const more = button(`${counted(rest.length, 'smaller one')}, ${share(restNs, elapsed)}`, () => {
    fill(list, lines.map(item));
    more.remove();
  });

  const idleNs = lines.reduce((left, { ns }) => left - ns, elapsed);
  const isWhole = !filters.some((filter) => Object.values(filter).some(Boolean));
  return section(
    'Bottlenecks',
    hint('What set the elapsed time. Removing one saves at most its time.'),
    list,
    rest.length > 0 && more,
    isWhole &&
      idleNs > Math.max(elapsed / 10, 20e6) &&
      hint(`For ${share(idleNs, elapsed)}, every thread was waiting for work.`),
  );
}
