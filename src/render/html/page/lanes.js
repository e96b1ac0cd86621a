// What the timeline shows: bands of spans, each stacked into lanes in which none overlap.
import { isProcessTree, processLabel, regionPath, shortCommand, threadLabel } from './data.js';
import { groupBy } from './dom.js';
import { count, duration } from './format.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').TimelineEvent} TimelineEvent
 * @typedef {{start_ns: number, duration_ns: number, name: string, tint: string, title: string,
 *   remarks: (string | false)[]}} Stretch A collection or a process.
 * @typedef {TimelineEvent | Stretch} Span
 * @typedef {{label: string, spans: Span[]}} Band
 * @typedef {{label: string | null, spans: Span[]}} Lane
 */

export const TINTS = 6;
const CONCURRENT_SHARE = 0.5;

/** @param {Span} span */
export function endOf(span) {
  return span.start_ns + span.duration_ns;
}

/**
 * @param {Band} band
 * @returns {Lane[]}
 */
export function stackLanes({ label, spans }) {
  /** @type {Span[][]} */
  const lanes = [];
  /** @type {number[]} */
  const ends = [];
  for (const span of spans) {
    let lane = 0;
    while (ends[lane] > span.start_ns) lane++;
    (lanes[lane] ??= []).push(span);
    ends[lane] = endOf(span);
  }
  return lanes.map((inLane, i) => ({ label: i ? null : label, spans: inLane }));
}

/**
 * @param {import('./data.js').Collection} collection
 * @returns {Stretch}
 */
function collectionSpan({ kind, cause, start_ns: start, end_ns: end, pause_ns: paused }) {
  const length = end === null ? Number(paused) : end - Number(start);
  return {
    start_ns: Number(start),
    duration_ns: length,
    name: kind ?? 'gc',
    title: kind ?? 'gc',
    // The colour of the state would say that the program stood still all that time.
    tint: Number(paused) < CONCURRENT_SHARE * length ? 'box' : 'gc',
    remarks: [`paused ${duration(paused)}`, cause !== null && `cause ${cause}`],
  };
}

/**
 * @param {Profile} profile
 * @returns {Band[]}
 */
function processBands(profile) {
  if (!isProcessTree(profile)) return [];
  const timed = profile.processes.filter((p) => p.start_ns !== null && p.elapsed_ns !== null);
  return [...groupBy(timed, ({ name }) => name)].map(([label, processes], i) => ({
    label,
    spans: processes.map((process) => ({
      start_ns: Number(process.start_ns),
      duration_ns: Number(process.elapsed_ns),
      name: shortCommand(process),
      title: `${label} ${process.pid}`,
      tint: `tint${i % TINTS}`,
      remarks: [process.command ?? false],
    })),
  }));
}

/**
 * Each band's spans are in order, and what encloses comes before what it encloses.
 * @param {Profile} profile
 */
export function timelineBands(profile) {
  const timed = profile.collections.filter(({ start_ns }) => start_ns !== null);
  const bands = [
    ...processBands(profile),
    ...[...groupBy(profile.events.length ? timed : [], ({ process }) => process)].map(
      ([process, collections]) => ({
        label: `GC of ${processLabel(profile, process)}`,
        spans: collections.map(collectionSpan),
      }),
    ),
    ...[...groupBy(profile.events, ({ thread }) => thread)].map(([thread, spans]) => ({
      label: threadLabel(profile, thread),
      spans,
    })),
  ];
  for (const { spans } of bands) {
    spans.sort((a, b) => a.start_ns - b.start_ns || b.duration_ns - a.duration_ns);
  }
  return /** @type {Band[]} */ (bands);
}

/**
 * @param {Profile} profile
 * @param {Span} span
 */
export function spanName(profile, span) {
  if ('name' in span) return span.name;
  if (span.kind === 'call' && span.region !== null) return profile.regions[span.region].name;
  return (span.lock_id === null ? null : profile.locks[span.lock_id].lock) ?? span.kind;
}

/** @param {Span} span The name of its colour. */
export function spanTint(span) {
  if ('tint' in span) return span.tint;
  return span.kind === 'call' ? `tint${Number(span.region) % TINTS}` : span.kind;
}

/**
 * Its title, and what else there is to say of it.
 * @param {Profile} profile
 * @param {Span} span
 */
export function describeSpan(profile, span) {
  const when = `${duration(span.duration_ns)} at ${(span.start_ns / 1e9).toFixed(6)} s`;
  if ('name' in span) return [span.title, [when, ...span.remarks].filter(Boolean).join(', ')];
  const path = regionPath(profile, span.region);
  const isCall = span.kind === 'call';
  const holder = span.lock_id !== null && profile.locks[span.lock_id].holder;
  const remarks = [
    when,
    span.call && `call ${count(span.call)}`,
    span.open && 'unfinished',
    span.lock_id !== null && `${span.kind} wait`,
    !isCall && path && `in ${path}`,
    threadLabel(profile, span.thread),
    holder && `held by ${holder}`,
  ];
  return [isCall ? path : spanName(profile, span), remarks.filter(Boolean).join(', ')];
}
