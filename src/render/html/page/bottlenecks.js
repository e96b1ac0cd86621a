// What set the elapsed time. One line can be chosen, and other sections then show its part.
import { follow, goTo, keep } from './address.js';
import { button, element, fill, groupBy, hint, largest, section, swatch } from './dom.js';
import { counted, duration, share } from './format.js';
import { framesOf } from './samples.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').Sample} Sample
 * @typedef {{text: string, samples: Sample[], intervals: import('./data.js').Interval[]}} Evidence
 */

const SHOWN_BOTTLENECKS = 8;
const SMALL_BOTTLENECK_SHARE = 0.01;
const VARIOUS_OBJECTS = '(various)';

/** @type {((chosen: Evidence | null) => void)[]} */
const bottleneckWatchers = [];

/**
 * The samples behind each line, by the rules with which analysis/wall/bottlenecks.c makes lines.
 * @param {Profile} profile
 */
function samplesByLine(profile) {
  const { bottlenecks, threads, processes, regions } = profile;
  /** @type {(record: Sample | import('./data.js').Bottleneck, object: string | null) => string} */
  const groupOf = ({ thread, state, cause, region }, object) => {
    const program = thread === null ? null : processes[threads[thread].process].name;
    return JSON.stringify([program, state, cause, regions[region ?? -1]?.name, object]);
  };
  /** @type {(stack: number | null) => string[]} */
  const namesOf = (stack) => framesOf(profile, stack).map((frame) => frame.function);
  /** @type {(names: string[], state: string) => string} */
  const siteOf = (names, state) => names.slice(0, state === 'run' ? 1 : 2).join('\n');

  const lines = bottlenecks.map((line, index) => ({
    ...line,
    index,
    site: siteOf(namesOf(profile.bottleneck_words[index].own_code), line.state),
    above: namesOf(line.stack)[0],
  }));
  const groups = groupBy(lines, (line) => groupOf(line, line.object));
  /** @type {Sample[][]} */
  const found = lines.map(() => []);
  profile.wall_samples.forEach((sample, i) => {
    if (sample.critical_ns === 0) return;
    const group =
      groups.get(groupOf(sample, sample.object)) ?? groups.get(groupOf(sample, VARIOUS_OBJECTS));
    if (!group) return;
    const names = namesOf(profile.own_code_of_sample[i]);
    const site = siteOf(names, sample.state);
    const wide = group.filter((line) => line.with_callees);
    const owner =
      group.find((line) => !line.with_callees && line.site === site) ??
      names.map((name) => wide.find((line) => line.above === name)).find(Boolean) ??
      wide.find((line) => line.stack === null);
    if (owner) found[owner.index].push(sample);
  });
  return found;
}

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
 * @returns {(index: number) => Evidence}
 */
function evidenceFinder(profile) {
  /** @type {Sample[][] | undefined} */
  let byLine;
  return (index) => {
    byLine ??= samplesByLine(profile);
    const line = profile.bottlenecks[index];
    // A line that no samples add up to, as after a merge of many ranks, stands for itself.
    const samples = byLine[index].length
      ? byLine[index]
      : [{ ...line, idle: 0, count: 0, wall_ns: line.ns, critical_ns: line.ns }];
    const keys = new Set(samples.map(intervalKey));
    const alike = profile.intervals.filter((interval) => keys.has(intervalKey(interval)));
    const critical = alike.filter((interval) => interval.critical);
    const intervals = critical.length ? critical : alike;
    return { text: profile.bottleneck_words[index].what, samples, intervals };
  };
}

/** @param {Evidence | null} chosen */
function tellBottleneck(chosen) {
  for (const watcher of bottleneckWatchers) watcher(chosen);
}

/**
 * A line that says which bottleneck a section shows, and lets go of it.
 * @param {string} lead
 * @param {(chosen: Evidence | null) => void} show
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
 * @param {(index: number) => Evidence} evidenceOf
 */
function bottleneckLinks(profile, index, evidenceOf) {
  const chosen = { bottleneck: String(index + 1), frame: '' };
  const unfiltered = Object.fromEntries(
    ['source', 'state', 'cause', 'thread', 'region'].map((key) => [key, '']),
  );
  const showIntervals = () => {
    goTo('timeline', chosen);
    document.dispatchEvent(new CustomEvent('showspans', { detail: evidenceOf(index).intervals }));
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
  const evidenceOf = evidenceFinder(profile);
  follow('bottleneck', (text) =>
    tellBottleneck(lines[Number(text) - 1] ? evidenceOf(Number(text) - 1) : null),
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
      bottleneckLinks(profile, index, evidenceOf),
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
