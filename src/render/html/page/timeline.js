// The timeline: a band for each thread, with calls stacked as they nest.
import { processLabel, regionPath, threadLabel } from './data.js';
import {
  button,
  colour,
  drawLabel,
  element,
  fill,
  freshContext,
  groupBy,
  hint,
  keepDrawn,
  onKeys,
  section,
} from './dom.js';
import { count, duration } from './format.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').TimelineEvent} TimelineEvent
 * @typedef {{label: string | null, events: TimelineEvent[]}} Lane Its events do not overlap.
 */

const LANE_PIXELS = 18;
const LANE_LABEL_PIXELS = 150;
const RULER_PIXELS = 22;
const FAINTEST_EVENT = 0.3;
const SHOWN_LANES = 26;
const NARROWEST_VIEW_NS = 100;

/** @param {TimelineEvent} event */
function endOf(event) {
  return event.start_ns + event.duration_ns;
}

/**
 * @param {string} label
 * @param {TimelineEvent[]} events
 * @returns {Lane[]}
 */
function stackLanes(label, events) {
  events.sort((a, b) => a.start_ns - b.start_ns || b.duration_ns - a.duration_ns);
  /** @type {TimelineEvent[][]} */
  const lanes = [];
  /** @type {number[]} */
  const ends = [];
  for (const event of events) {
    let lane = 0;
    while (ends[lane] > event.start_ns) lane++;
    (lanes[lane] ??= []).push(event);
    ends[lane] = endOf(event);
  }
  return lanes.map((inLane, i) => ({ label: i ? null : label, events: inLane }));
}

/** @param {Profile} profile */
function timelineLanes(profile) {
  const threads = [...groupBy(profile.events, (event) => event.thread)].flatMap(
    ([thread, events]) => stackLanes(threadLabel(profile, thread), events),
  );
  const timed = profile.collections.filter(({ start_ns }) => start_ns !== null);
  const collectors = [...groupBy(timed, ({ process }) => process)].flatMap(([process, list]) =>
    stackLanes(
      `GC of ${processLabel(profile, process)}`,
      list.map((collection) => {
        const start = Number(collection.start_ns);
        const length =
          collection.end_ns === null ? Number(collection.pause_ns) : collection.end_ns - start;
        const nothing = { thread: -1, region: null, call: null, open: null, lock_id: null };
        return { ...nothing, kind: 'gc', start_ns: start, duration_ns: length };
      }),
    ),
  );
  return [...collectors, ...threads];
}

/**
 * The index of the first event that ends after `ns`.
 * @param {TimelineEvent[]} events
 * @param {number} ns
 */
function firstAfter(events, ns) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (endOf(events[middle]) > ns) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Timeline {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.lanes = timelineLanes(profile);
    this.first = this.lanes.reduce((ns, { events }) => Math.min(ns, events[0].start_ns), Infinity);
    const last = this.lanes.reduce(
      (ns, { events }) => Math.max(ns, endOf(events[events.length - 1])),
      0,
    );
    this.whole = Math.max(last - this.first, NARROWEST_VIEW_NS);
    this.from = this.first;
    this.span = this.whole;
    this.lane = this.index = this.topLane = 0;
    this.canvas = element('canvas', { tabindex: 0, role: 'application', 'aria-label': 'Timeline' });
    this.readout = element('p', { class: 'readout', role: 'status' });
    // The canvas stays in view while an empty column scrolls past, so any number of lanes fits.
    const height = `height:${RULER_PIXELS + this.lanes.length * LANE_PIXELS}px`;
    this.scroller = element(
      'div',
      { class: 'scroller lanes', tabindex: -1 },
      element('div', { style: height }, this.canvas),
    );
    this.scroller.style.maxHeight = `${RULER_PIXELS + SHOWN_LANES * LANE_PIXELS}px`;
    this.scroller.addEventListener('scroll', () => this.draw());
    this.listenToPointer();
    onKeys(this.canvas, {
      '+': () => this.zoom(0.5),
      '=': () => this.zoom(0.5),
      '-': () => this.zoom(2),
      ArrowLeft: () => this.select(this.lane, this.index - 1),
      ArrowRight: () => this.select(this.lane, this.index + 1),
      ArrowUp: () => this.changeLane(-1),
      ArrowDown: () => this.changeLane(1),
      PageUp: () => this.view(this.from - this.span / 2, this.span),
      PageDown: () => this.view(this.from + this.span / 2, this.span),
      Enter: () => this.fit(),
      Escape: () => this.zoom(Infinity),
    });
    keepDrawn(this.canvas, () => this.draw());
    this.describe(this.current);
  }

  get current() {
    return this.lanes[this.lane].events[this.index];
  }

  get pixelNs() {
    return this.span / (this.canvas.clientWidth - LANE_LABEL_PIXELS);
  }

  /** @param {MouseEvent} event */
  hit({ offsetX, offsetY }) {
    const lane = this.topLane + Math.floor((offsetY - RULER_PIXELS) / LANE_PIXELS);
    const ns = this.from + (offsetX - LANE_LABEL_PIXELS) * this.pixelNs;
    const events = this.lanes[lane]?.events ?? [];
    const index = firstAfter(events, ns - this.pixelNs);
    return {
      ns,
      lane,
      index,
      event: events[index]?.start_ns <= ns + this.pixelNs ? events[index] : null,
    };
  }

  listenToPointer() {
    const { canvas } = this;
    canvas.addEventListener('mousemove', (event) => {
      if (event.buttons) this.view(this.from - event.movementX * this.pixelNs, this.span);
      else this.describe(this.hit(event).event ?? this.current);
    });
    canvas.addEventListener('click', (click) => {
      const { lane, index, event } = this.hit(click);
      if (event) this.select(lane, index);
    });
    canvas.addEventListener('dblclick', () => this.fit());
    canvas.addEventListener(
      'wheel',
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(2 ** Math.max(-1, Math.min(event.deltaY / 100, 1)), this.hit(event).ns);
      },
      { passive: false },
    );
  }

  /** @param {TimelineEvent} event */
  nameOf({ kind, region, lock_id: lock }) {
    if (kind === 'call' && region !== null) return this.profile.regions[region].name;
    return (lock === null ? null : this.profile.locks[lock].lock) ?? kind;
  }

  /** @param {TimelineEvent} event */
  describe(event) {
    const path = regionPath(this.profile, event.region);
    const isCall = event.kind === 'call';
    const remarks = [
      `${duration(event.duration_ns)} at ${(event.start_ns / 1e9).toFixed(6)} s`,
      event.call && `call ${count(event.call)}`,
      event.open && 'unfinished',
      event.lock_id !== null && `${event.kind} wait`,
      !isCall && path && `in ${path}`,
      event.thread >= 0 && threadLabel(this.profile, event.thread),
    ];
    fill(this.readout, [
      element('b', {}, isCall ? path : this.nameOf(event)),
      ` ${remarks.filter(Boolean).join(', ')}`,
    ]);
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  view(from, span) {
    this.span = Math.max(NARROWEST_VIEW_NS, Math.min(span, this.whole));
    this.from = Math.max(this.first, Math.min(from, this.first + this.whole - this.span));
    this.draw();
  }

  /** @param {number} factor */
  zoom(factor, around = this.from + this.span / 2) {
    const span = Math.max(NARROWEST_VIEW_NS, Math.min(this.span * factor, this.whole));
    this.view(around - ((around - this.from) * span) / this.span, span);
  }

  fit() {
    const { start_ns: start, duration_ns: length } = this.current;
    this.view(start - length / 4, length * 1.5);
  }

  /** @param {number} lanes */
  changeLane(lanes) {
    const events = this.lanes[this.lane + lanes]?.events ?? [];
    this.select(
      this.lane + lanes,
      Math.min(firstAfter(events, this.current.start_ns), events.length - 1),
    );
  }

  /**
   * @param {number} lane
   * @param {number} index
   */
  select(lane, index) {
    const event = this.lanes[lane]?.events[index];
    if (!event) return;
    [this.lane, this.index] = [lane, index];
    if (lane < this.topLane || lane >= this.topLane + SHOWN_LANES) {
      this.scroller.scrollTop = (lane - SHOWN_LANES / 2) * LANE_PIXELS;
    }
    const seen = endOf(event) > this.from && event.start_ns < this.from + this.span;
    this.describe(event);
    this.view(seen ? this.from : event.start_ns - this.span / 2, this.span);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawRuler(context) {
    const wanted = 110 * this.pixelNs;
    const decade = 10 ** Math.floor(Math.log10(wanted));
    const step = decade * ([1, 2, 5].find((factor) => decade * factor >= wanted) ?? 10);
    const decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
    const [line, muted] = ['line', 'muted'].map(colour);
    for (let tick = Math.ceil(this.from / step); tick * step < this.from + this.span; tick++) {
      const x = LANE_LABEL_PIXELS + (tick * step - this.from) / this.pixelNs;
      context.fillStyle = line;
      context.fillRect(x, 4, 1, this.canvas.clientHeight);
      context.fillStyle = muted;
      context.fillText(`${((tick * step) / 1e9).toFixed(decimals)} s`, x + 4, RULER_PIXELS / 2);
    }
  }

  /**
   * Events that share a pixel are skipped, so drawing costs the same however many there are.
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   * @param {number} y
   * @param {Record<string, string>} colours
   */
  drawLane(context, { label, events }, y, colours) {
    const { pixelNs, current } = this;
    const until = this.from + this.span;
    const middle = y + LANE_PIXELS / 2 + 1;
    if (label !== null) {
      context.fillStyle = colours.line;
      context.fillRect(0, y, this.canvas.clientWidth, 1);
      context.fillStyle = colours.ink;
      drawLabel(context, label, 0, middle, LANE_LABEL_PIXELS - 8);
    }
    for (let i = firstAfter(events, this.from); i < events.length && events[i].start_ns < until;) {
      const event = events[i];
      const start = Math.max(event.start_ns, this.from);
      const x = LANE_LABEL_PIXELS + (start - this.from) / pixelNs;
      const width = (Math.min(endOf(event), until) - start) / pixelNs;
      const isCall = event.kind === 'call';
      context.fillStyle = isCall ? colours[`tint${Number(event.region) % 3}`] : colours[event.kind];
      const next = Math.max(i + 1, firstAfter(events, start + pixelNs));
      const drawn = width > 3 ? width - 1 : Math.max(width, 1);
      // A pixel that brief events fill only in part is fainter, or they would seem to fill the run.
      context.globalAlpha = Math.min(1, FAINTEST_EVENT + width * (next - i));
      context.fillRect(x, y + 2, drawn, LANE_PIXELS - 2);
      context.globalAlpha = 1;
      context.strokeStyle = colours.ink;
      if (event === current) context.strokeRect(x, y + 2.5, drawn, LANE_PIXELS - 3);
      context.fillStyle = isCall ? colours.ink : 'black';
      if (width > 24) drawLabel(context, this.nameOf(event), x + 3, middle, width - 6);
      i = next;
    }
  }

  draw() {
    const shown = Math.min(this.lanes.length, SHOWN_LANES);
    const context = freshContext(this.canvas, RULER_PIXELS + shown * LANE_PIXELS);
    if (this.canvas.clientWidth <= LANE_LABEL_PIXELS) return;
    const names = ['ink', 'line', 'tint0', 'tint1', 'tint2', 'spin', 'lock', 'gc'];
    const colours = Object.fromEntries(names.map((name) => [name, colour(name)]));
    this.topLane = Math.round(this.scroller.scrollTop / LANE_PIXELS);
    this.drawRuler(context);
    this.lanes
      .slice(this.topLane, this.topLane + shown)
      .forEach((lane, i) => this.drawLane(context, lane, RULER_PIXELS + i * LANE_PIXELS, colours));
  }
}

/** @param {Profile} profile */
export function timelineSection(profile) {
  if (!profile.events.length) return null;
  const timeline = new Timeline(profile);
  return section(
    'Timeline',
    element(
      'div',
      { class: 'tools' },
      button('Zoom in', () => timeline.zoom(0.5)),
      button('Zoom out', () => timeline.zoom(2)),
      button('Whole run', () => timeline.zoom(Infinity)),
      hint('Drag pans. Ctrl+wheel, + and − zoom. Arrows pick an event; Enter fits it.'),
    ),
    timeline.scroller,
    timeline.readout,
  );
}
