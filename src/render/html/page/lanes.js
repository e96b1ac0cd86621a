// What the timeline shows: bands of spans, each stacked into lanes in which none overlap.
import { isProcessTree, processLabel, regionPath, shortCommand, threadLabel } from './data.js';
import { groupBy } from './dom.js';
import { count, duration } from './format.js';
import { framesOf, waitName } from './samples.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').TimelineEvent} TimelineEvent
 * @typedef {{start_ns: number, duration_ns: number, name: string, tint: string, title: string,
 *   remarks: (string | false)[]}} Stretch A collection or a process.
 * @typedef {import('./data.js').Interval} Interval
 * @typedef {TimelineEvent | Interval | Stretch} Span
 * @typedef {{label: string, spans: Span[], thread?: number, repeats?: boolean}} Band One that
 *   repeats has only what others have too.
 * @typedef {{label: string | null, spans: Span[]}} Lane
 */

export const TINTS = 6;
const CONCURRENT_SHARE = 0.5;
const SHOWN_FRAMES = 5;

/** @param {Span} span */
export function endOf(span) {
  return span.start_ns + span.duration_ns;
}

/** @param {Span[]} spans */
function stackLanes(spans) {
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
  return lanes;
}

/**
 * A thread's states and its calls share one label.
 * @param {Band[]} bands
 * @returns {Lane[]}
 */
export function lanesOfBands(bands) {
  return bands
    .filter(({ spans }) => spans.length)
    .flatMap(({ label, spans, thread }, i, shown) => {
      const goesOn = thread !== undefined && thread === shown[i - 1]?.thread;
      return stackLanes(spans).map((lane, j) => ({
        label: j || goesOn ? null : label,
        spans: lane,
      }));
    });
}

/**
 * The time that spans cover. What overlaps within a thread, as nested calls do, counts once.
 * @param {Span[]} spans
 */
export function coveredNs(spans) {
  let ns = 0;
  for (const own of groupBy(spans, (span) => ('thread' in span ? span.thread : span)).values()) {
    let end = -Infinity;
    for (const span of own.sort((a, b) => a.start_ns - b.start_ns)) {
      ns += Math.max(endOf(span) - Math.max(span.start_ns, end), 0);
      end = Math.max(end, endOf(span));
    }
  }
  return ns;
}

/**
 * The critical path in one lane. Each of several runs has its own, marked in its threads' lanes.
 * @param {Profile} profile
 * @returns {Band[]}
 */
function criticalBands({ intervals, runs, threads }) {
  if (runs.length > 1 || threads.length < 2) return [];
  const path = intervals.filter(({ critical }) => critical).sort((a, b) => endOf(a) - endOf(b));
  // Where two overlap, the one that ended first held up the other.
  const spans = path.map((interval, i) => {
    const start = Math.max(interval.start_ns, i && endOf(path[i - 1]));
    return {
      ...interval,
      cutFrom: interval,
      start_ns: start,
      duration_ns: endOf(interval) - start,
    };
  });
  return [
    { label: 'critical path', spans: spans.filter((span) => span.duration_ns), repeats: true },
  ];
}

/**
 * @param {Profile} profile
 * @returns {Band[]}
 */
function threadBands(profile) {
  const states = groupBy(profile.intervals, ({ thread }) => thread);
  const events = groupBy(profile.events, ({ thread }) => thread);
  return profile.threads.flatMap((_, thread) =>
    [states.get(thread), events.get(thread)].flatMap((spans) =>
      spans ? { label: threadLabel(profile, thread), spans, thread } : [],
    ),
  );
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
  const threads = threadBands(profile);
  const bands = [
    ...criticalBands(profile),
    ...processBands(profile),
    ...[...groupBy(threads.length ? timed : [], ({ process }) => process)].map(
      ([process, collections]) => ({
        label: `GC of ${processLabel(profile, process)}`,
        spans: collections.map(collectionSpan),
      }),
    ),
    ...threads,
  ].filter(({ spans }) => spans.length);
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
  if ('state' in span) return waitName(span) ?? span.state;
  if (span.kind === 'call' && span.region !== null) return profile.regions[span.region].name;
  return (span.lock_id === null ? null : profile.locks[span.lock_id].lock) ?? span.kind;
}

/** @param {Span} span The name of its colour. */
export function spanTint(span) {
  if ('tint' in span) return span.tint;
  if ('state' in span) return span.state;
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
  if ('state' in span) {
    const names = framesOf(profile, span.stack).map((frame) => frame.function);
    const remarks = [
      when,
      span.cause && span.state,
      threadLabel(profile, span.thread),
      span.idle && 'idle',
      span.critical && 'on the critical path',
      names.length && `in ${names.slice(0, SHOWN_FRAMES).join(' < ')}`,
    ];
    return [spanName(profile, span), remarks.filter(Boolean).join(', ')];
  }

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
