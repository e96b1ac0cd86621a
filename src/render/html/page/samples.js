// Wall-clock and CPU samples in one shape, and their stacks.
import { STATES } from './dom.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').Sample} Sample
 */

/**
 * A stack's frames, innermost first.
 * @param {Profile} profile
 * @param {number | null} stack
 */
export function framesOf({ stacks, frames }, stack) {
  const found = [];
  for (let at = stack; at !== null; at = stacks[at].caller) found.push(frames[stacks[at].frame]);
  return found;
}

/**
 * The last frame of a wait, such as "[disk] orders.wal". Null for plain running.
 * @param {Pick<Sample, 'state' | 'cause' | 'object'>} sample
 */
export function waitName({ state, cause, object }) {
  if (state === 'run' && cause === null && object === null) return null;
  return `[${cause ?? state}]${object === null ? '' : ` ${object}`}`;
}

/**
 * @param {Sample} sample
 * @param {boolean} critical Whether only its part in what set the elapsed time counts.
 * @returns {import('./dom.js').Time}
 */
export function timeOfSample({ state, wall_ns, critical_ns }, critical) {
  const time = Array(STATES.length + 1).fill(null);
  time[0] = time[STATES.indexOf(state) + 1] = critical ? (critical_ns ?? wall_ns) : wall_ns;
  return time;
}

/**
 * Gives CPU samples the fields of wall-clock ones, and every sample a stack.
 * @param {Profile} profile
 */
export function completeSamples({ samples, wall_samples: wall, threads, stacks, frames }) {
  const byTid = new Map(threads.map(({ process, tid }, i) => [`${process} ${tid}`, i]));
  for (const sample of samples) {
    const thread = byTid.get(`${sample.process} ${sample.tid}`) ?? null;
    const wall_ns = sample.cpu_ns ?? 0;
    Object.assign(sample, {
      thread,
      wall_ns,
      state: 'run',
      cause: null,
      object: null,
      region: null,
    });
  }

  /** @type {Map<string, number>} */
  const made = new Map();
  for (const sample of [...samples, ...wall].filter(({ stack }) => stack === null)) {
    const name = sample.caller?.replace(/\+0x\w+( \(.*\))?$/, '') ?? '[not sampled]';
    if (!made.has(name)) {
      const frame = frames.push({ function: name, module: null, file: null, line: null }) - 1;
      made.set(name, stacks.push({ frame, caller: null }) - 1);
    }
    sample.stack = Number(made.get(name));
  }
}
