// The timeline: a band for each thread, with calls stacked as they nest.
import {
  button,
  colour,
  drawLabel,
  element,
  fill,
  freshContext,
  hint,
  keepDrawn,
  onKeys,
  searchBox,
  section,
} from './dom.js';
import { counted, duration, mentions } from './format.js';
import {
  TINTS,
  describeSpan,
  endOf,
  spanName,
  spanTint,
  stackLanes,
  timelineBands,
} from './lanes.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./lanes.js').Span} Span
 */

const LANE_PIXELS = 18;
const WIDEST_LABEL_PIXELS = 170;
const RULER_PIXELS = 22;
const FAINTEST_EVENT = 0.3;
const SHOWN_LANES = 26;
const NARROWEST_VIEW_NS = 100;
const WAIT_TINTS = ['spin', 'lock', 'gc'];

/**
 * The index of the first event that ends after `ns`.
 * @param {Span[]} events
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
  /**
   * @param {Profile} profile
   * @param {import('./lanes.js').Band[]} bands
   */
  constructor(profile, bands) {
    this.profile = profile;
    this.bands = bands;
    this.lanes = bands.flatMap(stackLanes);
    this.first = this.lanes.reduce((ns, { spans }) => Math.min(ns, spans[0].start_ns), Infinity);
    const last = this.lanes.reduce(
      (ns, { spans }) => Math.max(ns, endOf(spans[spans.length - 1])),
      0,
    );
    this.whole = Math.max(last - this.first, NARROWEST_VIEW_NS);
    this.from = this.first;
    this.span = this.whole;
    this.lane = this.index = this.topLane = 0;
    this.canvas = element('canvas', { tabindex: 0, role: 'application', 'aria-label': 'Timeline' });
    this.readout = element('p', { class: 'readout', role: 'status' });
    // The canvas stays in view while an empty column scrolls past, so any number of lanes fits.
    this.column = element('div', {}, this.canvas);
    this.scroller = element('div', { class: 'scroller lanes', tabindex: -1 }, this.column);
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

  /** @returns {Span | undefined} None if a search found nothing. */
  get current() {
    return this.lanes[this.lane]?.spans[this.index];
  }

  get labelPixels() {
    return Math.min(WIDEST_LABEL_PIXELS, Math.floor(this.canvas.clientWidth / 3));
  }

  get pixelNs() {
    return this.span / (this.canvas.clientWidth - this.labelPixels);
  }

  /** @param {MouseEvent} event */
  hit({ offsetX, offsetY }) {
    const lane = this.topLane + Math.floor((offsetY - RULER_PIXELS) / LANE_PIXELS);
    const ns = this.from + (offsetX - this.labelPixels) * this.pixelNs;
    const events = this.lanes[lane]?.spans ?? [];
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

  /** @param {Span | undefined} span */
  describe(span) {
    const [title, remarks] = span ? describeSpan(this.profile, span) : ['', ''];
    fill(this.readout, [element('b', {}, title), ` ${remarks}`]);
  }

  /** @param {string} wanted Only the spans whose name has it are shown. */
  search(wanted) {
    /** @type {Map<string, boolean>} */
    const verdicts = new Map();
    let [matches, ns] = [0, 0];
    /** @param {Span} span */
    const isWanted = (span) => {
      const name = spanName(this.profile, span);
      if (!verdicts.has(name)) verdicts.set(name, mentions(name, wanted));
      if (!verdicts.get(name)) return false;
      matches++;
      ns += span.duration_ns;
      return true;
    };
    this.lanes = this.bands.flatMap(({ label, spans }) =>
      stackLanes({ label, spans: spans.filter(isWanted) }),
    );
    this.lane = this.index = 0;
    this.describe(this.current);
    this.draw();
    return `${counted(matches, 'match', 'matches')}, ${duration(ns)} in all`;
  }

  /** @param {number} region */
  showLongestCall(region) {
    let longest = { lane: 0, index: 0, ns: -1 };
    this.lanes.forEach(({ spans }, lane) =>
      spans.forEach((span, index) => {
        const isCall = 'kind' in span && span.kind === 'call' && span.region === region;
        const ns = span.duration_ns;
        if (isCall && ns > longest.ns) longest = { lane, index, ns };
      }),
    );
    this.select(longest.lane, longest.index);
    this.fit();
    this.canvas.focus();
    this.canvas.closest('section')?.scrollIntoView();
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
    if (!this.current) return;
    const { start_ns: start, duration_ns: length } = this.current;
    this.view(start - length / 4, length * 1.5);
  }

  /** @param {number} lanes */
  changeLane(lanes) {
    const events = this.lanes[this.lane + lanes]?.spans ?? [];
    this.select(
      this.lane + lanes,
      Math.min(firstAfter(events, this.current?.start_ns ?? 0), events.length - 1),
    );
  }

  /**
   * @param {number} lane
   * @param {number} index
   */
  select(lane, index) {
    const event = this.lanes[lane]?.spans[index];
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
      const x = this.labelPixels + (tick * step - this.from) / this.pixelNs;
      context.fillStyle = line;
      context.fillRect(x, 4, 1, this.canvas.clientHeight);
      context.fillStyle = muted;
      context.fillText(`${((tick * step) / 1e9).toFixed(decimals)} s`, x + 4, RULER_PIXELS / 2);
    }
  }

  /**
   * Events that share a pixel are skipped, so drawing costs the same however many there are.
   * @param {CanvasRenderingContext2D} context
   * @param {import('./lanes.js').Lane} lane
   * @param {number} y
   * @param {Record<string, string>} colours
   */
  drawLane(context, { label, spans: events }, y, colours) {
    const { pixelNs, current, labelPixels } = this;
    const until = this.from + this.span;
    const middle = y + LANE_PIXELS / 2 + 1;
    if (label !== null) {
      context.fillStyle = colours.line;
      context.fillRect(0, y, this.canvas.clientWidth, 1);
      context.fillStyle = colours.ink;
      drawLabel(context, label, 0, middle, labelPixels - 8);
    }
    for (let i = firstAfter(events, this.from); i < events.length && events[i].start_ns < until;) {
      const event = events[i];
      const start = Math.max(event.start_ns, this.from);
      const x = labelPixels + (start - this.from) / pixelNs;
      const width = (Math.min(endOf(event), until) - start) / pixelNs;
      const tint = spanTint(event);
      context.fillStyle = colours[tint];
      const next = Math.max(i + 1, firstAfter(events, start + pixelNs));
      const drawn = width > 3 ? width - 1 : Math.max(width, 1);
      // A pixel that brief events fill only in part is fainter, or they would seem to fill the run.
      context.globalAlpha = Math.min(1, FAINTEST_EVENT + width * (next - i));
      context.fillRect(x, y + 2, drawn, LANE_PIXELS - 2);
      context.globalAlpha = 1;
      context.strokeStyle = colours.ink;
      if (event === current) context.strokeRect(x, y + 2.5, drawn, LANE_PIXELS - 3);
      context.fillStyle = WAIT_TINTS.includes(tint) ? 'black' : colours.ink;
      if (width > 24) drawLabel(context, spanName(this.profile, event), x + 3, middle, width - 6);
      i = next;
    }
  }

  draw() {
    const shown = Math.min(this.lanes.length, SHOWN_LANES);
    const context = freshContext(this.canvas, RULER_PIXELS + shown * LANE_PIXELS);
    this.column.style.height = `${RULER_PIXELS + this.lanes.length * LANE_PIXELS}px`;
    if (!this.canvas.clientWidth) return;
    const tints = Array.from({ length: TINTS }, (_, i) => `tint${i}`);
    const names = ['ink', 'line', 'box', ...tints, ...WAIT_TINTS];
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
  const bands = timelineBands(profile);
  if (!bands.length) return null;
  const timeline = new Timeline(profile, bands);
  const { input, status } = searchBox('Search the timeline', (wanted) => timeline.search(wanted));
  document.addEventListener('showlongestcall', (event) => {
    input.value = '';
    input.dispatchEvent(new Event('input'));
    timeline.showLongestCall(/** @type {CustomEvent<number>} */ (event).detail);
  });
  return section(
    'Timeline',
    element(
      'div',
      { class: 'tools' },
      input,
      button('Zoom in', () => timeline.zoom(0.5)),
      button('Zoom out', () => timeline.zoom(2)),
      button('Whole run', () => timeline.zoom(Infinity)),
      status,
    ),
    timeline.scroller,
    timeline.readout,
    hint('Drag pans. Ctrl+wheel, + and − zoom. Arrows pick an event; Enter fits it.'),
  );
}
