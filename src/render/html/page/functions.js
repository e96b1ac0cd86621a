// Sampled time by function. As in the text report, a sample counts once for a function: for the
// caller of its outermost call, and for the callee and the line of its innermost.
import { element, fill, hint, picker, section } from './dom.js';
import { baseName, count, duration, share } from './format.js';
import { Grid, figureColumn, minor, shareColumn } from './grid.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').Sample} Sample
 * @typedef {{name: string, module: string, self: number, within: number, count: number,
 *   lastSample?: Sample}} SampledFunction
 */

/**
 * @param {Profile} profile
 * @param {Sample[]} samples
 * @returns {SampledFunction[]} By frame, so one function comes several times.
 */
function functionsOfFrames({ frames, stacks }, samples) {
  /** @type {Map<string, SampledFunction>} */
  const named = new Map();
  const functions = frames.map(({ function: name, module }) => {
    const key = `${module}\0${name}`;
    const file = baseName(module ?? '');
    const entry = named.get(key) ?? { name, module: file, self: 0, within: 0, count: 0 };
    named.set(key, entry);
    return entry;
  });
  for (const sample of samples) {
    for (let at = sample.stack; at !== null; at = stacks[at].caller) {
      const entry = functions[stacks[at].frame];
      if (entry.lastSample === sample) continue;
      entry.lastSample = sample;
      entry.within += sample.wall_ns;
      if (at !== sample.stack) continue;
      entry.self += sample.wall_ns;
      entry.count += sample.count;
    }
  }
  return functions;
}

/**
 * @param {string} title
 * @param {Map<SampledFunction | string, number>} times
 * @param {number} whole
 */
function timeList(title, times, whole) {
  if (!times.size) return null;
  const lines = [...times]
    .sort((a, b) => b[1] - a[1])
    .map(([key, ns]) => {
      const name = typeof key === 'string' ? key : key.name;
      return element(
        'li',
        {},
        element('span', { class: 'figure' }, duration(ns)),
        element('span', { class: 'figure' }, ` ${share(ns, whole)}`),
        element('span', { title: name }, ` ${name}`),
      );
    });
  return element(
    'figure',
    { 'aria-label': title },
    element('figcaption', {}, title),
    element('ul', { class: 'neighbours' }, ...lines),
  );
}

/**
 * @param {Profile} profile
 * @param {Sample[]} samples
 * @param {SampledFunction[]} functions By frame.
 * @param {SampledFunction} entry
 */
function functionDetail({ frames, stacks }, samples, functions, entry) {
  /** @type {Map<SampledFunction | string, number>[]} */
  const [callers, callees, lines, recursive] = [new Map(), new Map(), new Map(), new Map()];
  for (const { stack, wall_ns: ns } of samples) {
    let call = stack;
    while (call !== null && functions[stacks[call].frame] !== entry) call = stacks[call].caller;
    if (call === null) continue;

    /** @type {(times: typeof callers, key: SampledFunction | string) => unknown} */
    const charge = (times, key) => times.set(key, (times.get(key) ?? 0) + ns);
    /** @type {SampledFunction[]} */
    const path = [];
    for (let at = stack; at !== null; at = stacks[at].caller)
      path.push(functions[stacks[at].frame]);
    const [inner, outer] = [path.indexOf(entry), path.lastIndexOf(entry)];
    const { file, line } = frames[stacks[call].frame];

    charge(callers, path[outer + 1] ?? '(the start of the stack)');
    charge(callees, path[inner - 1] ?? '(its own time)');
    charge(lines, file && line ? `${baseName(file)}:${line}` : '(no line)');
    const between = path.filter((_, i) => i > inner && i <= outer && path[i - 1] === entry);
    for (const caller of new Set(between)) charge(recursive, caller);
  }

  if (lines.size === 1) lines.delete('(no line)');
  return [
    element('h3', {}, entry.name),
    element(
      'div',
      { class: 'pair' },
      timeList('Hottest lines', lines, entry.within),
      timeList('Called by', callers, entry.within),
      timeList('Calls', callees, entry.within),
      timeList('Also called, within recursion, by', recursive, entry.within),
    ),
  ];
}

/**
 * @param {Profile} profile
 * @param {Sample[]} samples
 */
function functionsTable(profile, samples) {
  const all = samples.reduce((sum, { wall_ns: ns }) => sum + ns, 0);
  const functions = functionsOfFrames(profile, samples);
  const detail = element('div', { class: 'detail' });
  const grid = new Grid(
    'Functions',
    [
      { title: 'function', value: (entry) => entry.name },
      minor(figureColumn('samples', (entry) => entry.count, count)),
      figureColumn('self', (entry) => entry.self),
      shareColumn('of all', (entry) => entry.self, all),
      minor(figureColumn('with callees', (entry) => entry.within, duration, 110)),
      { title: 'module', value: (entry) => entry.module, minor: true },
    ],
    [...new Set(functions)].filter((entry) => entry.within),
    {
      sortBy: 'self',
      onSelect: (entry) => fill(detail, functionDetail(profile, samples, functions, entry)),
    },
  );
  grid.heads[0].classList.add('wide');
  return [grid.element, detail];
}

/** @param {Profile} profile */
export function functionsSection(profile) {
  const wall = profile.wall_samples.filter(({ idle }) => profile.shows_idle || !idle);
  const sources = [
    { name: 'Wall time', samples: wall },
    { name: 'CPU time', samples: profile.samples },
  ].filter(({ samples }) => samples.length);
  if (!sources.length) return null;
  const content = element('div');
  const choice = picker('Time of functions', sources, ({ samples }) =>
    fill(content, functionsTable(profile, samples)),
  );
  return section(
    'Functions',
    hint(choice, ' by sampling. [name] is code without symbols.'),
    content,
  );
}
