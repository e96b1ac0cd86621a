// The flame graph, drawn from the top down. A box finds its children only when they are wanted.
import { follow, keep } from './address.js';
import {
  STATES,
  button,
  colour,
  describeTime,
  drawLabel,
  element,
  fill,
  freshContext,
  groupBy,
  hint,
  keepDrawn,
  onKeys,
  searchBox,
  section,
  sumTimes,
} from './dom.js';
import { compareNames, duration, matcher, share } from './format.js';

/**
 * @typedef {{path: string[], time: import('./dom.js').Time}} FlameStack Outermost first.
 * @typedef {{parent: number | null, name: string, own: import('./dom.js').Time}} FlameFrame
 */

const FLAME_ROW_PIXELS = 23;
const FLAME_SHOWN_ROWS = 24;
const FLAME_NARROWEST_PIXELS = 3;
const FLAME_STRIPE_PIXELS = 4;
const FLAME_TINT = 0.38;

/**
 * @param {FlameFrame[]} frames
 * @returns {FlameStack[]}
 */
export function stacksOfFrames(frames) {
  return frames
    .filter(({ own }) => own.some(Boolean))
    .map((frame) => {
      const path = [];
      for (let at = frame; at; at = frames[at.parent ?? -1]) path.push(at.name);
      return { path: path.reverse(), time: frame.own };
    });
}

export class FlameBox {
  /**
   * @param {string} name
   * @param {FlameStack[]} stacks All that pass through it.
   * @param {FlameBox | null} parent
   * @param {number} depth How many names of their paths lead to it.
   */
  constructor(name, stacks, parent, depth) {
    this.name = name;
    /** @type {FlameStack[]} */
    this.stacks = stacks;
    this.parent = parent;
    this.depth = depth;
    /** @type {import('./dom.js').Time} */
    this.time =
      parent && stacks.length === parent.stacks.length
        ? parent.time
        : sumTimes(stacks.map(({ time }) => time));
    /** @type {FlameBox[] | null} */
    this.found = null;
  }

  /** @returns {FlameBox[]} The widest first. */
  get children() {
    this.found ??= [...groupBy(this.stacks, ({ path }) => path[this.depth])]
      .filter(([name]) => name !== undefined)
      .map(([name, stacks]) => new FlameBox(name, stacks, this, this.depth + 1))
      .filter(({ time }) => time[0])
      .sort((a, b) => Number(b.time[0]) - Number(a.time[0]) || compareNames(a.name, b.name));
    return this.found;
  }

  /** Its place among its siblings, after those of its callers. */
  get route() {
    const places = [];
    for (let box = /** @type {FlameBox} */ (this); box.parent; box = box.parent) {
      places.push(box.parent.children.indexOf(box));
    }
    return places.reverse().join('.');
  }
}

export class FlameGraph {
  constructor() {
    this.root = this.zoomed = this.current = new FlameBox('all', [], null, 0);
    this.wanted = '';
    this.topRow = 0;
    /** @type {{box: FlameBox, x: number, width: number, row: number}[]} */
    this.placed = [];
    this.canvas = element('canvas', {
      tabindex: 0,
      role: 'application',
      'aria-label': 'Flame graph',
    });
    this.readout = element('p', { class: 'readout', role: 'status' });
    // The canvas stays in view while an empty column scrolls past, so any depth fits.
    this.column = element('div', {}, this.canvas);
    this.scroller = element('div', { class: 'scroller', tabindex: -1 }, this.column);
    this.scroller.style.maxHeight = `${FLAME_SHOWN_ROWS * FLAME_ROW_PIXELS}px`;
    this.searchBox = searchBox('Search frames', (wanted) => this.search(wanted));

    this.scroller.addEventListener('scroll', () => this.paint());
    this.canvas.addEventListener('pointermove', (event) => this.describe(this.boxAt(event)));
    this.canvas.addEventListener('pointerleave', () => this.describe());
    this.canvas.addEventListener('click', (event) => this.zoom(this.boxAt(event)));
    onKeys(this.canvas, {
      ArrowDown: () => this.select(this.current.children[0]),
      ArrowUp: () => this.select(this.current.parent),
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      Enter: () => this.zoom(this.current),
      Escape: () => this.zoom(this.root),
    });
    keepDrawn(this.canvas, () => this.draw());
  }

  /** @param {FlameStack[]} stacks */
  show(stacks) {
    this.root = new FlameBox('all', stacks, null, 0);
    const [only, other] = this.root.children;
    if (only && !other) this.root = Object.assign(only, { parent: null });
    this.zoom(this.root);
    this.searchBox.repeat();
  }

  /** @param {string} text As `choose` keeps it. */
  restore(text) {
    const [zoomed, current] = text.split('_').map((route) =>
      route
        .split('.')
        .filter(Boolean)
        .reduce((box, place) => box.children[Number(place)] ?? box, this.root),
    );
    this.choose(zoomed, current ?? zoomed);
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const at = this.topRow + Math.floor(offsetY / FLAME_ROW_PIXELS);
    return this.placed.find(
      ({ x, width, row }) => row === at && x <= offsetX && offsetX < x + width,
    )?.box;
  }

  /** @param {FlameBox} [box] */
  describe(box = this.current) {
    const [ns] = box.time;
    const figures = ` ${duration(ns)}, ${share(ns, this.root.time[0])} of all`;
    fill(
      this.readout,
      ns
        ? [element('b', {}, box.name), `${figures}: ${describeTime(box.time)}`]
        : ['No time is left by these filters.'],
    );
  }

  /** @param {string} wanted A stack counts once, however many of its frames match. */
  search(wanted) {
    this.wanted = wanted;
    this.paint();
    const matches = matcher(wanted);
    const found = wanted ? this.root.stacks.filter(({ path }) => path.some(matches)) : [];
    return this.describeMatches(sumTimes(found.map(({ time }) => time)));
  }

  /** @param {import('./dom.js').Time} time */
  describeMatches([ns]) {
    return `${duration(ns ?? 0)} matches, ${share(ns ?? 0, this.root.time[0])} of all`;
  }

  /** @param {number} places */
  step(places) {
    const siblings = this.current.parent?.children ?? [];
    this.select(siblings[siblings.indexOf(this.current) + places]);
  }

  /** @param {FlameBox | null | undefined} box */
  select(box) {
    if (!box) return;
    this.choose(this.placed.some((place) => place.box === box) ? this.zoomed : box, box);

    // The window may be too low for the whole canvas, or have been scrolled.
    const row = box.depth - this.root.depth - this.topRow;
    const y = this.canvas.getBoundingClientRect().top + row * FLAME_ROW_PIXELS;
    const margin = 3 * FLAME_ROW_PIXELS;
    scrollBy(0, Math.min(y - margin, 0) + Math.max(y + margin - innerHeight, 0));
  }

  /** @param {FlameBox | undefined} box */
  zoom(box) {
    if (box) this.choose(box, box);
  }

  /**
   * @param {FlameBox} zoomed
   * @param {FlameBox} current
   */
  choose(zoomed, current) {
    [this.zoomed, this.current] = [zoomed, current];
    keep('frame', zoomed === current ? zoomed.route : `${zoomed.route}_${current.route}`);
    this.draw();
  }

  layOut() {
    const whole = this.canvas.clientWidth;
    const scale = whole / (this.zoomed.time[0] || 1);
    const above = [];
    for (let box = this.zoomed.parent; box; box = box.parent) above.unshift(box);
    this.placed = above.map((box, row) => ({ box, x: 0, width: whole, row }));
    const pending = [{ box: this.zoomed, x: 0, width: whole, row: above.length }];
    for (let place; (place = pending.pop());) {
      this.placed.push(place);
      let { x } = place;
      for (const box of place.box.children) {
        const width = Number(box.time[0]) * scale;
        if (width < FLAME_NARROWEST_PIXELS) break;
        pending.push({ box, x, width, row: place.row + 1 });
        x += width;
      }
    }
  }

  draw() {
    this.describe();
    this.layOut();
    const rows = this.placed.reduce((most, { row }) => Math.max(most, row + 1), 1);
    this.column.style.height = `${rows * FLAME_ROW_PIXELS}px`;

    // The selection comes into view, and with it the first rows beneath.
    const row = this.current.depth - this.root.depth;
    const top = Math.min(row, Math.max(this.topRow, row + 4 - FLAME_SHOWN_ROWS));
    this.scroller.scrollTop = top * FLAME_ROW_PIXELS;
    this.paint();
  }

  /**
   * A box has the tint of its main state, above a stripe of all its states.
   * @param {CanvasRenderingContext2D} context
   * @returns {(box: FlameBox, x: number, y: number, width: number, height: number) => void}
   */
  painter(context) {
    const colours = STATES.map(colour);
    return ({ time }, x, y, width, height) => {
      const parts = STATES.map((_, i) => (width * (time[i + 1] ?? 0)) / (time[0] || 1));
      context.fillStyle = colours[parts.indexOf(Math.max(...parts))];
      context.globalAlpha = FLAME_TINT;
      context.fillRect(x, y, width, height);
      context.globalAlpha = 1;
      parts.reduce((at, length, i) => {
        context.fillStyle = colours[i];
        context.fillRect(at, y + height - FLAME_STRIPE_PIXELS, length, FLAME_STRIPE_PIXELS);
        return at + length;
      }, x);
    };
  }

  paint() {
    const rows = Math.min(this.column.clientHeight / FLAME_ROW_PIXELS, FLAME_SHOWN_ROWS);
    const context = freshContext(this.canvas, rows * FLAME_ROW_PIXELS);
    const [plain, chosen, ink] = ['box', 'chosen-box', 'ink'].map(colour);
    const paintBox = this.painter(context);
    const matches = matcher(this.wanted);
    const height = FLAME_ROW_PIXELS - 1;
    this.topRow = Math.round(this.scroller.scrollTop / FLAME_ROW_PIXELS);
    context.strokeStyle = ink;
    for (const { box, x, width, row } of this.placed) {
      if (row < this.topRow || row >= this.topRow + rows) continue;
      const y = (row - this.topRow) * FLAME_ROW_PIXELS;
      const inner = Math.max(width - 1, 0.5);
      context.fillStyle = matches(box.name) ? chosen : plain;
      if (this.wanted) context.fillRect(x, y, inner, height);
      else paintBox(box, x, y, inner, height);
      if (box === this.current) context.strokeRect(x + 0.5, y + 0.5, inner - 1, height - 1);
      context.fillStyle = ink;
      if (width > 24) drawLabel(context, box.name, x + 4, y + height / 2 - 1, width - 8);
    }
  }

  /**
   * @param {import('./dom.js').Child[]} tools What they choose is restored before the zoom is.
   * @param {import('./dom.js').Child[]} more
   */
  section(tools, ...more) {
    follow('frame', (text) => this.restore(text));
    const { input, status } = this.searchBox;
    const zoomOut = button('Zoom out', () => this.zoom(this.root));
    return section(
      'Flame graph',
      element('div', { class: 'tools' }, ...tools, input, zoomOut, status),
      ...more,
      this.scroller,
      this.readout,
      hint('Click or Enter zooms in, arrows move, Esc zooms out.'),
    );
  }
}
