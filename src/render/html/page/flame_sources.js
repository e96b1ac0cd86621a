// What the flame graph shows of a profile: the sources of time, and the filters of samples.
import { bottleneckBanner } from './bottlenecks.js';
import { regionPath, threadLabel } from './data.js';
import { STATES, checkbox, chooser, element, groupBy } from './dom.js';
import { FlameGraph, stacksOfFrames } from './flame.js';
import { compareNames } from './format.js';
import { framesOf, timeOfSample, waitName } from './samples.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {import('./data.js').Sample} Sample
 * @typedef {[name: string, passes: (sample: Sample) => boolean]} SampleFilter
 */

/**
 * @param {Profile} profile
 * @param {Sample[]} samples
 * @param {boolean} critical Whether only the part of each that set the elapsed time counts.
 */
function stacksOfSamples(profile, samples, critical) {
  const { thread_groups: groups, programs, processes } = profile;
  // Threads get a frame where it tells them apart.
  const byProgram = groupBy(groups, ({ program }) => program);
  const roots = groups.map(({ program, label }) => [
    programs[program].name,
    ...(Number(byProgram.get(program)?.length) > 1 ? [`thread ${label}`] : []),
  ]);

  return samples.flatMap((sample) => {
    const time = timeOfSample(sample, critical);
    if (!time[0]) return [];
    const path =
      sample.thread === null
        ? [processes[sample.process ?? -1]?.name ?? '(system)']
        : [...roots[profile.group_of_thread[sample.thread]]];
    for (const { function: name } of framesOf(profile, sample.stack).reverse()) {
      // Calls within "[file]" or "[generated code]" tell nothing, and so are one frame.
      if (name !== path.at(-1) || name[0] !== '[' || name.includes('+0x')) path.push(name);
    }
    const wait = waitName(sample);
    if (wait) path.push(wait);
    return { path, time };
  });
}

/**
 * Only what some sample has is offered.
 * @param {Profile} profile
 * @returns {Record<string, SampleFilter[]>}
 */
function sampleFilters(profile) {
  const { regions, group_of_thread: groupOf } = profile;
  const samples = [...profile.wall_samples, ...profile.samples];
  /** @type {<Value>(read: (sample: Sample) => Value | null) => Value[]} */
  const seen = (read) => [...new Set(samples.map(read))].filter((value) => value !== null);
  /** @type {<Value>(values: Value[], make: (value: Value) => SampleFilter) => SampleFilter[]} */
  const sorted = (values, make) => values.map(make).sort((a, b) => compareNames(a[0], b[0]));
  /** @param {number | null} region It, and those that it lies in. */
  const enclosing = (region) => {
    const found = [];
    for (let at = region; at !== null; at = regions[at].parent) found.push(at);
    return found;
  };

  const states = seen(({ state }) => state);
  const threads = seen(({ thread }) => thread);
  const crowds = [...groupBy(threads, (thread) => groupOf[thread])].filter(([, all]) => all[1]);
  return {
    State: STATES.filter((state) => states.includes(state)).map((state) => [
      state,
      (sample) => sample.state === state,
    ]),
    Cause: sorted(
      seen(({ cause }) => cause),
      (cause) => [cause, (sample) => sample.cause === cause],
    ),
    Thread: [
      ...sorted(crowds, ([group, { length }]) => [
        `${profile.thread_groups[group].name} (${length})`,
        ({ thread }) => thread !== null && groupOf[thread] === group,
      ]),
      ...sorted(threads, (thread) => [
        threadLabel(profile, thread),
        (sample) => sample.thread === thread,
      ]),
    ],
    Region: sorted([...new Set(seen(({ region }) => region).flatMap(enclosing))], (region) => [
      regionPath(profile, region),
      (sample) => enclosing(sample.region).includes(region),
    ]),
  };
}

/** @param {Profile} profile */
function flameSources({ wall_samples: wall, samples, regions, region_frames, lock_frames }) {
  return [
    { name: 'Wall time', samples: wall },
    { name: 'Critical path', samples: wall.filter((one) => one.critical_ns), critical: true },
    { name: 'Wall time by region', frames: regions.length ? region_frames : [] },
    { name: 'Sampled CPU time', samples },
    { name: 'Lock waits', frames: lock_frames },
  ].filter((source) => (source.samples ?? source.frames).length);
}

/** @param {Profile} profile */
export function flameSection(profile) {
  const sources = flameSources(profile);
  if (!sources.length) return null;
  const graph = new FlameGraph();
  /** @type {Map<string, SampleFilter | undefined>} */
  const filters = new Map();
  /** @type {import('./bottlenecks.js').ChosenBottleneck | null} */
  let bottleneck = null;
  let [source, idle, inverted] = [sources[0], Boolean(profile.shows_idle), false];

  function update() {
    const chosen = source.samples === profile.wall_samples || source.critical ? bottleneck : null;
    const tests = [...filters.values()].filter((filter) => filter !== undefined);
    const samples = (chosen ?? source).samples?.filter(
      (sample) => (idle || !sample.idle || chosen) && tests.every(([, passes]) => passes(sample)),
    );
    const stacks = samples
      ? stacksOfSamples(profile, samples, Boolean(chosen || source.critical))
      : stacksOfFrames(source.frames ?? []);
    if (inverted) for (const { path } of stacks) path.reverse();
    filterBar.hidden = !samples;
    banner.hidden = !chosen;
    graph.show(stacks);
  }

  const banner = bottleneckBanner('The stacks of:', (chosen) => {
    bottleneck = chosen;
    update();
  });
  const names = sources.map(({ name }) => name);
  const choice = chooser('Source', names, (index) => {
    source = sources[index];
    update();
  });
  const filterBar = element(
    'div',
    { class: 'tools' },
    ...Object.entries(sampleFilters(profile)).map(([label, offered]) =>
      chooser(label, [`Any ${label.toLowerCase()}`, ...offered.map(([name]) => name)], (index) => {
        filters.set(label, offered[index - 1]);
        update();
      }),
    ),
    profile.wall_samples.some((sample) => sample.idle) &&
      checkbox('Idle time', idle, (checked) => {
        idle = checked;
        update();
      }),
  );
  const inverter = checkbox('Inverted', inverted, (checked) => {
    inverted = checked;
    update();
  });
  update();
  return graph.section([choice ?? source.name, inverter], filterBar, banner);
}
