// The functions that sampling found hottest, and what called each and was called by it.
import { element, fill, hint, section } from './dom.js';
import { count, duration, share } from './format.js';
import { Grid, figureColumn, minor } from './grid.js';

/**
 * @typedef {{name: string, self: number, within: number, samples: number,
 *   callers: Map<string, number>, callees: Map<string, number>}} SampledFunction
 */

const SHOWN_NEIGHBOURS = 6;

/** @param {import('./data.js').Frame[]} frames */
function sampledFunctions(frames) {
  /** @type {Map<string, SampledFunction>} */
  const functions = new Map();
  /** @type {(times: Map<string, number>, name: string, ns: number) => unknown} */
  const charge = (times, name, ns) => times.set(name, (times.get(name) ?? 0) + ns);
  for (const frame of frames.filter(({ own }) => own[0])) {
    const ns = Number(frame.own[0]);
    const stack = [];
    // A wait is a last frame, after the function that waited.
    const last = frame.is_function ? frame : (frames[frame.parent ?? -1] ?? frame);
    for (let at = last; at.is_function; at = frames[Number(at.parent)]) stack.push(at.name);
    // A function that recurses counts once, from its innermost call to its outermost.
    for (const name of new Set(stack)) {
      const entry = functions.get(name) ?? {
        name,
        self: 0,
        within: 0,
        samples: 0,
        callers: new Map(),
        callees: new Map(),
      };
      functions.set(name, entry);
      entry.within += ns;
      const [callee, caller] = [stack[stack.indexOf(name) - 1], stack[stack.lastIndexOf(name) + 1]];
      if (caller) charge(entry.callers, caller, ns);
      if (callee) charge(entry.callees, callee, ns);
      entry.self += callee ? 0 : ns;
      entry.samples += callee ? 0 : frame.count;
    }
  }
  return [...functions.values()];
}

/**
 * @param {string} title
 * @param {Map<string, number>} times
 * @param {number} whole
 */
function neighbours(title, times, whole) {
  const lines = [...times]
    .sort((a, b) => b[1] - a[1])
    .slice(0, SHOWN_NEIGHBOURS)
    .map(([name, ns]) =>
      element(
        'li',
        {},
        element('span', { class: 'figure' }, share(ns, whole)),
        element('span', { title: name }, name),
      ),
    );
  return element(
    'figure',
    {},
    element('figcaption', {}, title),
    lines.length ? element('ul', { class: 'neighbours' }, ...lines) : hint('None was sampled.'),
  );
}

/** @param {SampledFunction} entry */
function functionDetail({ name, within, callers, callees }) {
  return [
    element('h3', {}, name),
    element(
      'div',
      { class: 'pair' },
      neighbours('Called by', callers, within),
      neighbours('Calls', callees, within),
    ),
  ];
}

/** @param {import('./data.js').Profile} profile */
export function functionsSection({ sample_frames: onCpu, wall_frames: wall }) {
  const frames = onCpu.length ? onCpu : wall;
  if (!frames.length) return null;
  const all = frames.reduce((sum, { own }) => sum + Number(own[0]), 0);
  const detail = element('div', { class: 'detail' });
  const grid = new Grid(
    'Functions',
    [
      { title: 'function', value: (entry) => entry.name },
      minor(figureColumn('samples', (entry) => entry.samples, count)),
      figureColumn('self', (entry) => entry.self),
      figureColumn(
        'of all',
        (entry) => entry.self,
        (ns) => share(ns, all),
      ),
      minor(figureColumn('with callees', (entry) => entry.within, duration, 110)),
    ],
    sampledFunctions(frames),
    { sortBy: 'self', onSelect: (entry) => fill(detail, functionDetail(entry)) },
  );
  return section(
    'Functions',
    hint(
      `${onCpu.length ? 'CPU' : 'Wall'} time, estimated by sampling. [name] is code without symbols.`,
    ),
    grid.element,
    detail,
  );
}
