// The timeline: a band for each thread, with its states, and its calls stacked as they nest.
import { follow, keep } from './address.js';
import { bottleneckBanner } from './bottlenecks.js';
import {
  STATES,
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
  swatch,
} from './dom.js';
import { counted, duration, matcher } from './format.js';
import { onGestures } from './gestures.js';
import {
  TINTS,
  coveredNs,
  describeSpan,
  endOf,
  lanesOfBands,
  spanName,
  spanTint,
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
const STATE_ALPHA = 0.6;
const FADED_ALPHA = 0.18;
const CRITICAL_PIXELS = 2;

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
    this.lanes = lanesOfBands(bands);
    this.first = this.lanes.reduce((ns, { spans }) => Math.min(ns, spans[0].start_ns), Infinity);
    const last = this.lanes.reduce(
      (ns, { spans }) => Math.max(ns, endOf(spans[spans.length - 1])),
      0,
    );
    this.whole = Math.max(last - this.first, NARROWEST_VIEW_NS);
    this.from = this.first;
    this.span = this.whole;
    this.lane = this.index = this.topLane = 0;
    /** @type {number | null} Where the pointer is, while it is over the canvas. */
    this.pointer = null;
    /** @type {Set<Span> | null} The chosen bottleneck's intervals. */
    this.marked = null;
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

  /** @param {number} x */
  instantAt(x) {
    return this.from + (x - this.labelPixels) * this.pixelNs;
  }

  /** @param {MouseEvent} event */
  hit({ offsetX, offsetY }) {
    const isInside = offsetX >= this.labelPixels && offsetY >= RULER_PIXELS;
    const lane = isInside ? this.topLane + Math.floor((offsetY - RULER_PIXELS) / LANE_PIXELS) : -1;
    const ns = this.instantAt(offsetX);
    const events = this.lanes[lane]?.spans ?? [];

    // Of those that share the pixels under the pointer, the longest is the one that is seen.
    const reach = ns + this.pixelNs;
    let index = firstAfter(events, ns - this.pixelNs);
    for (let i = index; events[i]?.start_ns <= reach; i++) {
      if (events[i].duration_ns > events[index].duration_ns) index = i;
    }
    return { lane, index, event: events[index]?.start_ns <= reach ? events[index] : null };
  }

  listenToPointer() {
    onGestures(this.canvas, {
      move: (from, to, factor) => {
        const held = this.instantAt(from);
        const span = this.allowedSpan(this.span * factor);
        this.view(held - ((this.instantAt(to) - this.from) * span) / this.span, span);
      },
      click: (click) => {
        const { lane, index, event } = this.hit(click);
        if (event) this.select(lane, index);
      },
      hover: (event) => {
        this.pointer = event && Math.max(event.offsetX, this.labelPixels);
        this.describe((event && this.hit(event).event) ?? this.current);
      },
    });
    this.canvas.addEventListener('dblclick', () => this.fit());
  }

  followAddress() {
    follow('event', (text) => {
      const [lane = 0, index = 0] = text.split('.').map(Number);
      this.select(lane, index);
    });
    follow('view', (text) => {
      const [from, span] = text.split('_').map(Number);
      if (Number.isFinite(from + span)) this.view(from, span);
      else this.zoom(Infinity);
    });
  }

  /** @param {Span | undefined} span */
  describe(span) {
    const [title, remarks] = span ? describeSpan(this.profile, span) : ['', ''];
    fill(this.readout, [element('b', {}, title), ` ${remarks}`]);
  }

  /** @param {string} wanted Only the spans whose name has it are shown. */
  search(wanted) {
    const matches = matcher(wanted);
    const bands = this.bands.map((band) => ({
      ...band,
      spans: band.spans.filter((span) => matches(spanName(this.profile, span))),
    }));
    this.lanes = lanesOfBands(bands);
    this.lane = this.index = 0;
    keep('event', '');
    this.describe(this.current);
    this.draw();

    const found = wanted ? bands.flatMap(({ spans, repeats }) => (repeats ? [] : spans)) : [];
    return `${counted(found.length, 'match', 'matches')}, ${duration(coveredNs(found))} in all`;
  }

  /** @param {Span[]} spans The view takes in all of them, and the longest is selected. */
  showSpans(spans) {
    if (!spans.length) {
      fill(this.readout, ['Its stretches are too brief for the timeline.']);
      return;
    }
    const longest = spans.reduce((a, b) => (b.duration_ns > a.duration_ns ? b : a));
    const lane = this.lanes.findIndex((one) => one.spans.includes(longest));
    this.select(lane, this.lanes[lane].spans.indexOf(longest));

    const start = spans.reduce((ns, span) => Math.min(ns, span.start_ns), Infinity);
    const length = spans.reduce((ns, span) => Math.max(ns, endOf(span)), start) - start;
    this.view(start - length / 4, length * 1.5);
    this.canvas.focus({ preventScroll: true });
  }

  /** @param {number} span */
  allowedSpan(span) {
    return Math.max(NARROWEST_VIEW_NS, Math.min(span, this.whole));
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  view(from, span) {
    this.span = this.allowedSpan(span);
    this.from = Math.max(this.first, Math.min(from, this.first + this.whole - this.span));
    keep('view', this.span < this.whole ? [this.from, this.span].map(Math.round).join('_') : '');
    this.draw();
  }

  /** @param {number} factor Around the pointer, or else the middle. */
  zoom(factor) {
    const around = this.pointer === null ? this.from + this.span / 2 : this.instantAt(this.pointer);
    const span = this.allowedSpan(this.span * factor);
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
    keep('event', lane || index ? `${lane}.${index}` : '');
    if (lane < this.topLane || lane >= this.topLane + SHOWN_LANES) {
      this.fitColumn();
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
      drawLabel(context, label, 4, middle, labelPixels - 12);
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
      context.globalAlpha = this.strength(event) * Math.min(1, FAINTEST_EVENT + width * (next - i));
      context.fillRect(x, y + 2, drawn, LANE_PIXELS - 2);
      context.globalAlpha = 1;
      context.strokeStyle = context.fillStyle = colours.ink;
      if ('state' in event && event.critical) {
        context.fillRect(x, y + LANE_PIXELS - CRITICAL_PIXELS, Math.max(width, 1), CRITICAL_PIXELS);
      }
      if (event === current) context.strokeRect(x, y + 2.5, drawn, LANE_PIXELS - 3);
      if (STATES.includes(tint) && this.strength(event) === 1) context.fillStyle = 'black';
      if (width > 24) drawLabel(context, spanName(this.profile, event), x + 3, middle, width - 6);
      i = next;
    }
  }

  fitColumn() {
    this.column.style.height = `${RULER_PIXELS + this.lanes.length * LANE_PIXELS}px`;
  }

  /** @param {Span} span How strongly it is drawn. */
  strength(span) {
    if (!('state' in span)) return 1;
    if (this.marked) return this.marked.has(span.cutFrom ?? span) ? 1 : FADED_ALPHA;
    return span.idle ? FADED_ALPHA : STATE_ALPHA;
  }

  draw() {
    const shown = Math.min(this.lanes.length, SHOWN_LANES);
    const context = freshContext(this.canvas, RULER_PIXELS + shown * LANE_PIXELS);
    this.fitColumn();
    if (!this.canvas.clientWidth) return;
    const tints = Array.from({ length: TINTS }, (_, i) => `tint${i}`);
    const names = ['ink', 'line', 'box', ...tints, ...STATES];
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
  const { input, status, enter } = searchBox('Search the timeline', (wanted) =>
    timeline.search(wanted),
  );
  timeline.followAddress();
  document.addEventListener('showspans', (event) => {
    enter('');
    timeline.showSpans(/** @type {CustomEvent<Span[]>} */ (event).detail);
  });
  const banner = bottleneckBanner('The stretches of:', (chosen) => {
    timeline.marked = chosen && new Set(chosen.intervals);
    timeline.draw();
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
    banner,
    timeline.scroller,
    timeline.readout,
    profile.intervals.length > 0 &&
      hint(
        ...STATES.flatMap((state) => [swatch(state), `${state}\u2003`]),
        'The critical path is underlined, and idle time is faint. ',
        'A stretch of running is not divided by function.',
      ),
    hint('Drag pans. Ctrl+wheel, a pinch, + and − zoom. Arrows pick an event; Enter fits it.'),
  );
}
