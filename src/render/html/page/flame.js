// The flame graph, drawn from the top down.
import {
  STATES,
  addTime,
  button,
  chooser,
  colour,
  describeTime,
  drawLabel,
  element,
  fill,
  freshContext,
  hint,
  keepDrawn,
  onKeys,
  searchBox,
  section,
  sumTimes,
} from './dom.js';
import { duration, mentions, share } from './format.js';
import { TINTS } from './lanes.js';

/**
 * @typedef {object} FlameBox
 * @property {string} name
 * @property {import('./dom.js').Time} time With its children's.
 * @property {FlameBox | null} parent
 * @property {FlameBox[]} children
 */

const FLAME_ROW_PIXELS = 23;
const FLAME_NARROWEST_PIXELS = 3;
const FLAME_STRIPE_PIXELS = 5;

/** @typedef {Pick<import('./data.js').Frame, 'parent' | 'name' | 'own'>} FlameFrame */

/** @param {FlameFrame[]} frames */
export function flameTree(frames) {
  /** @type {FlameBox} */
  const root = { name: 'all', time: sumTimes([]), parent: null, children: [] };
  /** @type {FlameBox[]} */
  const boxes = [];
  for (const frame of frames) {
    const parent = frame.parent === null ? root : boxes[frame.parent];
    boxes.push({ name: frame.name, time: [...frame.own], parent, children: [] });
  }
  for (const box of [root, ...boxes].reverse()) {
    box.children.sort((a, b) => Number(b.time[0]) - Number(a.time[0]));
    if (!box.parent || !box.time[0]) continue;
    addTime(box.parent.time, box.time);
    box.parent.children.push(box);
  }
  if (root.children.length !== 1) return root;
  root.children[0].parent = null;
  return root.children[0];
}

/** @param {string} name The same name always gets the same tint. */
function tintOfName(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (31 * hash + name.charCodeAt(i)) % 65521;
  return hash % TINTS;
}

export class FlameGraph {
  /** @param {FlameBox} root */
  constructor(root) {
    this.root = this.zoomed = this.current = root;
    this.hasStates = true; // Samples are all of one.
    this.wanted = '';
    /** @type {{box: FlameBox, x: number, width: number, depth: number}[]} */
    this.placed = [];
    this.canvas = element('canvas', {
      tabindex: 0,
      role: 'application',
      'aria-label': 'Flame graph',
    });
    this.readout = element('p', { class: 'readout', role: 'status' });
    this.canvas.addEventListener('mousemove', (event) => this.describe(this.boxAt(event)));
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

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = Math.floor(offsetY / FLAME_ROW_PIXELS);
    return this.placed.find(
      ({ x, width, depth }) => depth === row && x <= offsetX && offsetX < x + width,
    )?.box;
  }

  /** @param {FlameBox} [box] */
  describe(box = this.current) {
    const [ns] = box.time;
    fill(this.readout, [
      element('b', {}, box.name),
      ` ${duration(ns)}, ${share(ns, this.root.time[0])} of all`,
      this.hasStates && `: ${describeTime(box.time)}`,
    ]);
  }

  /** @param {string} wanted */
  search(wanted) {
    this.wanted = wanted;
    this.draw();
    /** @type {(box: FlameBox) => import('./dom.js').Time} */
    const found = (box) =>
      mentions(box.name, wanted) ? box.time : sumTimes(box.children.map(found));
    return this.describeMatches(found(this.root));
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
    this.current = box;
    if (!this.placed.some((place) => place.box === box)) this.zoomed = box;
    this.draw();
  }

  /** @param {FlameBox | undefined} box */
  zoom(box) {
    if (!box) return;
    this.zoomed = this.current = box;
    this.draw();
  }

  layOut() {
    const whole = this.canvas.clientWidth;
    const scale = whole / (this.zoomed.time[0] || 1);
    const above = [];
    for (let box = this.zoomed.parent; box; box = box.parent) above.unshift(box);
    this.placed = above.map((box, depth) => ({ box, x: 0, width: whole, depth }));
    const pending = [{ box: this.zoomed, x: 0, width: whole, depth: above.length }];
    for (let place; (place = pending.pop());) {
      this.placed.push(place);
      let { x } = place;
      for (const box of place.box.children) {
        const width = Number(box.time[0]) * scale;
        if (width < FLAME_NARROWEST_PIXELS) break;
        pending.push({ box, x, width, depth: place.depth + 1 });
        x += width;
      }
    }
  }

  /** @returns {(box: FlameBox) => string} */
  painter() {
    const plain = colour('box');
    const tints = Array.from({ length: TINTS }, (_, i) => colour(`tint${i}`));
    return (box) => (this.hasStates ? plain : tints[tintOfName(box.name)]);
  }

  draw() {
    this.describe();
    this.layOut();
    const rows = this.placed.reduce((most, { depth }) => Math.max(most, depth + 1), 1);
    const context = freshContext(this.canvas, rows * FLAME_ROW_PIXELS);
    const [plain, chosen, ink] = ['box', 'chosen-box', 'ink'].map(colour);
    const paint = this.painter();
    const stripes = this.hasStates ? STATES.map(colour) : [];
    const height = FLAME_ROW_PIXELS - (this.hasStates ? FLAME_STRIPE_PIXELS : 0) - 1;
    context.strokeStyle = ink;
    for (const { box, x, width, depth } of this.placed) {
      const y = depth * FLAME_ROW_PIXELS;
      const inner = Math.max(width - 1, 0.5);
      if (this.wanted) context.fillStyle = mentions(box.name, this.wanted) ? chosen : plain;
      else context.fillStyle = paint(box);
      context.fillRect(x, y, inner, height);
      if (box === this.current) context.strokeRect(x + 0.5, y + 0.5, inner - 1, height - 1);
      let at = x;
      stripes.forEach((stripe, i) => {
        const length = (inner * (box.time[i + 1] ?? 0)) / (box.time[0] || 1);
        context.fillStyle = stripe;
        context.fillRect(at, y + height, length, FLAME_STRIPE_PIXELS);
        at += length;
      });
      context.fillStyle = ink;
      if (width > 24) drawLabel(context, box.name, x + 4, y + height / 2 + 1, width - 8);
    }
  }
}

/** @param {import('./data.js').Profile} profile */
export function flameSection(profile) {
  const sources = [
    { name: 'Wall time by region', frames: profile.regions.length ? profile.region_frames : [] },
    { name: 'Sampled CPU time', frames: profile.sample_frames },
    { name: 'Wall time by function', frames: profile.wall_frames },
    { name: 'Lock waits', frames: profile.lock_frames },
  ];
  const graph = new FlameGraph(flameTree([]));
  return graphSection(graph, sources, (frames) => frames !== profile.sample_frames);
}

/**
 * @param {FlameGraph} graph
 * @param {{name: string, frames: FlameFrame[]}[]} all Those without frames are left out.
 * @param {(frames: FlameFrame[]) => boolean} hasStates
 */
export function graphSection(graph, all, hasStates) {
  const sources = all.filter(({ frames }) => frames.length);
  if (!sources.length) return null;
  const { input, status } = searchBox('Search frames', (wanted) => graph.search(wanted));
  const choice = chooser(
    'What the flame graph shows',
    sources.map(({ name }) => name),
    (index) => {
      graph.root = flameTree(sources[index].frames);
      graph.hasStates = hasStates(sources[index].frames);
      graph.zoom(graph.root);
      input.dispatchEvent(new Event('input'));
    },
  );
  return section(
    'Flame graph',
    element(
      'div',
      { class: 'tools' },
      choice ?? sources[0].name,
      input,
      button('Zoom out', () => graph.zoom(graph.root)),
      status,
    ),
    element('div', { class: 'scroller' }, graph.canvas),
    graph.readout,
    hint('Click or Enter zooms in, arrows move, Esc zooms out.'),
  );
}
