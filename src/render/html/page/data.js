// The profile as html_data.c writes it. Fields mean what they do in a recording.
import { completeSamples } from './samples.js';

/**
 * @typedef {import('./format.js').Figure} Figure
 * @typedef {import('./dom.js').Time} Time
 * @typedef {string | null} Text
 *
 * @typedef {{command: Text, host: Text, version: Text, started_unix_ns: Figure, elapsed_ns: Figure,
 *   cpus: Figure, exit_code: Figure, signal: Figure, rank: Figure}} Run
 * @typedef {{name: string, command: Text, pid: Figure, rank: Figure, start_ns: Figure,
 *   elapsed_ns: Figure, time: Time}} Process
 * @typedef {{process: number, name: string, tid: Figure}} Thread
 * @typedef {{program: number, name: string, label: string, count: number,
 *   estimated: boolean, time: Time}} ThreadGroup
 * @typedef {{thread: number, parent: Figure, name: string, calls: number, open: number, time: Time,
 *   self_ns: Figure, min_ns: Figure, mean_ns: Figure, max_ns: Figure, p50_ns: Figure,
 *   p90_ns: Figure, p99_ns: Figure, histogram: number[], estimated: Text,
 *   slowest_call: Figure, slowest_start_ns: Figure}} Region
 *   Summed over the threads of a program, which is what its `thread` is.
 * @typedef {{function: string, module: Text, file: Text, line: Figure}} Frame
 * @typedef {{thread: Figure, state: string, cause: Text, object: Text, stack: Figure,
 *   region: Figure, idle: Figure, count: number, wall_ns: number, critical_ns: Figure,
 *   process?: Figure, tid?: Figure, caller?: Text, cpu_ns?: Figure}} Sample
 * @typedef {{ns: number, thread: Figure, state: string, cause: Text, object: Text, stack: Figure,
 *   region: Figure}} Bottleneck
 * @typedef {{thread: number, start_ns: number, duration_ns: number, state: string, cause: Text,
 *   object: Text, stack: Figure, idle: Figure, critical: Figure, cutFrom?: Interval}} Interval
 * @typedef {{region: number, over: string, count: Figure, min_ns: Figure, mean_ns: Figure,
 *   max_ns: Figure, max_at: Figure, lost_ns: Figure, absent: Figure}} Imbalance
 * @typedef {{region: number, steps: Figure, mean_ns: Figure, max_ns: Figure, lost_ns: Figure,
 *   hidden_ns: Figure, worst_step: Figure, worst_rank: Figure, waiting: Figure}} StepImbalance
 * @typedef {{space: Text, event: Text, lock: Text, caller: Text, holder: Text, stack: Text,
 *   holder_stack: Text, region: Figure, count: Figure, total_ns: Figure, max_ns: Figure,
 *   spin_ns: Figure, histogram: number[], estimated: Text}} Lock
 * @typedef {{tid: Figure, lock: Text, caller: Text, holder: Text, holder_tid: Figure,
 *   waited_ns: Figure, deadlocked: Figure}} LockWait
 * @typedef {{process: Figure, runtime: Text, cause: Text, kind: Text, start_ns: Figure,
 *   end_ns: Figure, pause_ns: Figure, max_pause_ns: Figure, stall_ns: Figure,
 *   used_before_bytes: Figure, used_bytes: Figure, total_bytes: Figure}} Collection
 * @typedef {{event: Text, cpu: Figure, value: Figure, unit: Text, enabled_ns: Figure,
 *   running_ns: Figure, interval_end_ns: Figure, estimated: Text, amount: Figure,
 *   problem: Text}} Counter
 * @typedef {{region: number, event: string, value: Figure, unit: Text, enabled_ns: Figure,
 *   running_ns: Figure}} RegionCounter
 * @typedef {{thread: number, kind: string, start_ns: number, duration_ns: number, region: Figure,
 *   call: Figure, open: Figure, lock_id: Figure}} TimelineEvent
 * @typedef {{entry: number, start_ns: number, end_ns: number, level: Figure}} MeterStep
 *
 * @typedef {object} Profile
 * @property {{ns: number, state: string, text: string}[]} losses
 * @property {Run[]} runs
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {{name: string, time: Time}[]} programs
 * @property {ThreadGroup[]} thread_groups
 * @property {Region[]} regions
 * @property {{region: number, thread: number, time: Time}[]} shares
 * @property {RegionCounter[]} region_counters
 * @property {import('./flame.js').FlameFrame[]} region_frames
 * @property {import('./flame.js').FlameFrame[]} lock_frames
 * @property {Frame[]} frames
 * @property {{frame: number, caller: Figure}[]} stacks
 * @property {Sample[]} wall_samples
 * @property {Sample[]} samples
 * @property {Bottleneck[]} bottlenecks
 * @property {Interval[]} intervals
 * @property {number[]} group_of_thread
 * @property {Figure[]} bottleneck_of_sample Of each wall sample.
 * @property {{what: string, who: string}[]} bottleneck_words
 * @property {Record<string, Text | Figure>[]} filters None, or the options of `report` by name.
 * @property {number} shows_idle
 * @property {Text} collection_summary
 * @property {{use: string, ns: Figure}[]} allocation
 * @property {{function: string, stack: Text, calls: Figure, bytes: Figure, wall_ns: Figure,
 *   wait_ns: Figure, max_ns: Figure}[]} mpi_sites
 * @property {Imbalance[]} imbalance
 * @property {StepImbalance[]} step_imbalance
 * @property {Lock[]} locks
 * @property {LockWait[]} lock_waits
 * @property {Collection[]} collections
 * @property {Counter[]} counters
 * @property {TimelineEvent[]} events
 * @property {{cpu: number}[]} meter
 * @property {{meter: number, name: string, mode: Text, unit: Text}[]} meter_entries
 * @property {{level: Figure, coverage: Figure}[]} meter_entry_levels
 * @property {MeterStep[]} meter_step_levels
 * @property {{what: Text, count: Figure, remedy: Text}[]} drops
 * @property {{text: Text}[]} warnings
 */

/** @param {string} json Lists by name, each a row of field names and then rows of values. */
export function readProfile(json) {
  const lists = JSON.parse(json);
  for (const name in lists) {
    /** @type {string[] | null} */
    const fields = Array.isArray(lists[name]) ? lists[name].shift() : null;
    if (!fields) continue;
    lists[name] = lists[name].map((/** @type {unknown[]} */ row) => {
      /** @type {Record<string, unknown>} */
      const record = {};
      for (let i = 0; i < fields.length; i++) record[fields[i]] = row[i];
      return record;
    });
  }
  completeSamples(lists);
  return /** @type {Profile} */ (lists);
}

/**
 * @param {Profile} profile
 * @param {Figure} region
 */
export function regionPath(profile, region) {
  const names = [];
  for (let at = region; at !== null; at = profile.regions[at].parent) {
    names.push(profile.regions[at].name);
  }
  return names.reverse().join('/');
}

/** @param {Process} process Without its program's folder. */
export function shortCommand({ command, name }) {
  return command?.replace(/^\S*\//, '') ?? name;
}

/**
 * Whether one command ran several processes, as a build does.
 * @param {Profile} profile
 */
export function isProcessTree({ runs, processes }) {
  return runs.length === 1 && processes.some(({ pid }) => pid !== processes[0].pid);
}

/**
 * @param {Profile} profile
 * @param {Figure} index
 */
export function processLabel(profile, index) {
  if (index === null) return 'process';
  const { name, pid, rank } = profile.processes[index];
  return rank === null ? `${name} ${pid ?? ''}` : `rank ${rank}`;
}

/**
 * @param {Profile} profile
 * @param {number} index
 */
export function threadLabel(profile, index) {
  const { process, name, tid } = profile.threads[index];
  const { pid, rank } = profile.processes[process];
  if (rank === null) return `${name} ${tid ?? ''}`;
  return tid === pid ? `rank ${rank}` : `rank ${rank} · ${name} ${tid ?? ''}`;
}
