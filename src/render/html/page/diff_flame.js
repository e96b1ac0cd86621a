// The differential flame graph. A box's time is [old + new, old, new], so its width shows what
// only one side has, and the area of its colour is in proportion to its change.
import { colour, element, fill, hint, picker } from './dom.js';
import { FlameGraph, stacksOfFrames } from './flame.js';
import { duration } from './format.js';

/**
 * @typedef {import('./flame.js').FlameBox} DiffBox
 * @typedef {import('./flame.js').FlameFrame} DiffFrame
 */

/**
 * @param {string} from Colours are #rrggbb.
 * @param {string} to
 * @param {number} amount From 0 to 1.
 */
function mixColours(from, to, amount) {
  const channels = [1, 3, 5].map((at) => {
    const [a, b] = [from, to].map((text) => parseInt(text.slice(at, at + 2), 16));
    return Math.round(a + (b - a) * amount);
  });
  return `rgb(${channels.join(' ')})`;
}

/** @param {import('./dom.js').Time} time */
function describeChange([, before, after]) {
  const rise = Number(after) - Number(before);
  return `${duration(before ?? 0)} to ${duration(after ?? 0)}, ${rise < 0 ? '' : '+'}${duration(rise)}`;
}

class DiffFlameGraph extends FlameGraph {
  /** @param {DiffBox} [box] */
  describe(box = this.current) {
    fill(this.readout, [element('b', {}, box.name), ` ${describeChange(box.time)}`]);
  }

  /** @param {import('./dom.js').Time} time */
  describeMatches(time) {
    return `Matches: ${describeChange(time)}`;
  }

  /** @type {FlameGraph['painter']} */
  painter(context) {
    const [plain, slower, faster] = ['box', 'slower', 'faster'].map(colour);
    return (box, x, y, width, height) => {
      const [, before, after] = box.time.map(Number);
      const rise = (after - before) / (after + before || 1);
      // The square root makes a change of a tenth visible.
      context.fillStyle = mixColours(plain, rise > 0 ? slower : faster, Math.sqrt(Math.abs(rise)));
      context.fillRect(x, y, width, height);
    };
  }
}

/**
 * @param {import('./diff.js').Diff} diff
 * @param {number} wanted
 * @returns {DiffFrame[]} Those of other sources keep their place, with no time.
 */
function stackFrames({ frames }, wanted) {
  const chosen = frames.map(([source, parent, name, before, after]) => ({
    parent,
    name,
    own: source === wanted ? [before + after, before, after] : [0, 0, 0],
  }));
  return chosen.some(({ own }) => own[0]) ? chosen : [];
}

/** @param {import('./diff.js').Diff} diff */
function regionFrames({ regions }) {
  /** @type {{parent: number | null, name: string, own: number[]}[]} */
  const frames = [];
  /** @type {number[]} */
  const lastAtDepth = [];
  for (const { path = [], old, new: now } of regions) {
    const [before, after] = [old?.compared_ns ?? 0, now?.compared_ns ?? 0];
    const own = [before + after, before, after];
    const parent = lastAtDepth[path.length - 1] ?? null;
    if (parent !== null) own.forEach((ns, i) => (frames[parent].own[i] -= ns));
    lastAtDepth[path.length] = frames.push({ parent, name: path.at(-1) ?? '', own }) - 1;
  }
  // A team's regions can exceed their parent. That widens its box, and leaves its figures true.
  for (const { own } of frames) own[0] = Math.max(own[0], 0);
  return frames;
}

/** @param {import('./diff.js').Diff} diff */
export function diffFlameSection(diff) {
  const sources = [
    { name: 'What set the elapsed time', frames: stackFrames(diff, 0) },
    { name: 'Sampled CPU time', frames: stackFrames(diff, 1) },
    { name: 'Wall time by region', frames: regionFrames(diff) },
  ].filter(({ frames }) => frames.length);
  if (!sources.length) return null;
  const graph = new DiffFlameGraph();
  const choice = picker('Source', sources, ({ frames }) => graph.show(stacksOfFrames(frames)));
  return graph.section(
    [choice],
    hint('Red is slower and blue faster. A width is the old time plus the new.'),
  );
}
