// The region tree, and the region chosen in it: its histogram, and its time in each thread.
import { goTo } from './address.js';
import { histogram } from './chart.js';
import { regionCount } from './counters.js';
import { regionPath, threadLabel } from './data.js';
import { button, element, facts, fill, groupBy, hint, section, stateBar } from './dom.js';
import { count, counted, duration } from './format.js';
import { Grid, countColumn, figureColumn, minor, stateColumns } from './grid.js';

/** @typedef {import('./data.js').Profile} Profile */

const SHOWN_SHARES = 10;

/**
 * A bar for each thread. Of many, the slowest and the fastest.
 * @param {Profile} profile
 * @param {string} caption
 * @param {{thread: number, time: import('./dom.js').Time}[]} shares
 */
export function shareBars(profile, caption, shares) {
  shares.sort((a, b) => Number(b.time[0]) - Number(a.time[0]));
  const longest = shares[0].time[0] || 1;
  const hidden = shares.splice(SHOWN_SHARES / 2, Math.max(shares.length - SHOWN_SHARES, 0));
  const lines = shares.map(({ thread, time }) =>
    element(
      'li',
      {},
      element('span', {}, threadLabel(profile, thread)),
      element('div', {}, stateBar(time, Number(time[0]) / longest)),
      element('span', { class: 'figure' }, duration(time[0])),
    ),
  );
  if (hidden.length) {
    lines.splice(
      SHOWN_SHARES / 2,
      0,
      element('li', { class: 'hint' }, `${count(hidden.length)} more`),
    );
  }
  return element(
    'figure',
    {},
    element('figcaption', {}, caption),
    element('ul', { class: 'shares' }, ...lines),
  );
}

/**
 * @param {Profile} profile
 * @param {number} region
 */
export function threadBars(profile, region) {
  const shares = profile.shares.filter((share) => share.region === region);
  const caption = `${regionPath(profile, region)} in each thread, slowest first`;
  return shares.length < 2 ? null : shareBars(profile, caption, shares);
}

/**
 * @param {Profile} profile
 * @param {number} index
 */
function longestCallLink({ regions, events }, index) {
  const { max_ns: longest, slowest_start_ns: start } = regions[index];
  if (!events.length || longest === null) return null;
  const call = events.find(
    (event) =>
      event.region === index &&
      event.kind === 'call' &&
      (start === null ? !event.open && event.duration_ns >= longest : event.start_ns === start),
  );
  if (!call) {
    const when = start === null ? '' : `, at ${duration(start)},`;
    return hint(`The longest call${when} has left the timeline. --timeline-events keeps more.`);
  }
  return button('Longest call in the timeline', () => {
    goTo('timeline');
    document.dispatchEvent(new CustomEvent('showspans', { detail: [call] }));
  });
}

/**
 * @param {Profile} profile
 * @param {number} index
 */
function regionDetail(profile, index) {
  const region = profile.regions[index];
  const counters = groupBy(
    profile.region_counters.filter((counter) => counter.region === index),
    (counter) => counter.event,
  );
  /** @type {[string, string][]} */
  const pairs = [
    ['min', duration(region.min_ns)],
    ['median', duration(region.p50_ns)],
    ['mean', duration(region.mean_ns)],
    ['p90', duration(region.p90_ns)],
    ['p99', duration(region.p99_ns)],
    ['max', duration(region.max_ns)],
  ];
  if (region.open) pairs.push(['unfinished', counted(region.open, 'call')]);
  for (const [event, values] of counters) pairs.push([event, regionCount(values)]);
  return [
    element('h3', {}, regionPath(profile, index)),
    element('div', { class: 'tools' }, facts(pairs), longestCallLink(profile, index)),
    region.estimated !== null && hint('Its states are estimated: nobody saw its thread end.'),
    element(
      'div',
      { class: 'pair' },
      histogram('calls', region.histogram),
      threadBars(profile, index),
    ),
  ];
}

/** @param {Profile} profile */
export function regionsSection(profile) {
  if (!profile.regions.length) return null;
  const several = new Set(profile.regions.map((region) => region.thread)).size > 1;
  const regions = profile.regions.map((region, index) => {
    const owner =
      several && region.parent === null ? `${profile.programs[region.thread].name}: ` : '';
    return { ...region, index, name: owner + region.name };
  });
  const detail = element('div', { class: 'detail' });
  const grid = new Grid(
    'Regions',
    [
      { title: 'region', value: (region) => region.name },
      minor(countColumn('calls', (region) => region.calls)),
      figureColumn('wall', (region) => region.time[0]),
      minor(figureColumn('self', (region) => region.self_ns)),
      minor(figureColumn('p99', (region) => region.p99_ns)),
      ...stateColumns(regions),
    ],
    regions,
    {
      parentOf: (region) => region.parent,
      onSelect: (region) => fill(detail, regionDetail(profile, region.index)),
      sortBy: 'wall',
    },
  );
  return section('Regions', grid.element, detail);
}
