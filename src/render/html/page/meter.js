// The meter: a heat map of CPUs by entry, and one of the chosen entry's CPUs over time.
import {
  colour,
  drawLabel,
  element,
  fill,
  freshContext,
  groupBy,
  hint,
  keepDrawn,
  largest,
  onKeys,
  picker,
  section,
} from './dom.js';
import { bytes, compact, share } from './format.js';

/**
 * @typedef {import('./data.js').Profile} Profile
 * @typedef {Profile['meter_entries'][0] & Profile['meter_entry_levels'][0] &
 *   {cpu: number, steps: import('./data.js').MeterStep[]}} MeterCell
 */

const HEAT_LABEL_PIXELS = 64;
const HEAT_AXIS_PIXELS = 20;
const SMALLEST_FULL_SHARE = 0.01; // Or an idle machine would look busy.

/**
 * @param {MeterCell} cell
 * @param {number | null} level
 */
function meterLevel({ mode, unit }, level) {
  if (level === null) return 'n/a';
  if (mode === 'duration' && level < 0.0001) return level ? '<0.01%' : '0%';
  if (mode === 'duration') return `${(100 * level).toFixed(level < 0.1 ? 2 : 1)}%`;
  return unit === 'B' || unit === 'bytes'
    ? `${bytes(level)}/s`
    : `${compact(level)}${unit ? ` ${unit}` : ''}/s`;
}

/**
 * @param {number[]} cpus
 * @param {MeterCell[][]} entries
 */
function meterTable(cpus, entries) {
  const heads = cpus.map((cpu) => element('th', { scope: 'col', class: 'figure' }, `CPU ${cpu}`));
  /** @param {MeterCell[]} cells */
  const highest = (cells) => largest(cells.map(({ level }) => level));
  const shares = entries.flat().filter(({ mode }) => mode === 'duration');
  const fullShare = Math.max(highest(shares), SMALLEST_FULL_SHARE);

  const lines = entries.map((cells) => {
    const full = cells[0].mode === 'duration' ? fullShare : highest(cells) || 1;
    const byCpu = new Map(cells.map((cell) => [cell.cpu, cell]));
    const shaded = cpus.map((cpu) => {
      const cell = byCpu.get(cpu);
      if (!cell) return element('td');
      return element(
        'td',
        {
          class: 'figure heat',
          style: `--heat:${Math.round(55 * Math.min(Number(cell.level) / full, 1))}%`,
          title: `Watched ${share(cell.coverage, 1)} of the time`,
        },
        meterLevel(cell, cell.level),
      );
    });
    return element('tr', {}, element('th', { scope: 'row' }, cells[0].name), ...shaded);
  });

  return element(
    'div',
    { class: 'grid heat-map', tabindex: 0, role: 'region', 'aria-label': 'Entries by CPU' },
    element(
      'table',
      {},
      element('thead', {}, element('tr', {}, element('th', {}, 'entry'), ...heads)),
      element('tbody', {}, ...lines),
    ),
  );
}

/**
 * @param {MeterCell[]} cells One entry's.
 * @param {number} originMs
 */
function meterHistory(cells, originMs) {
  const steps = cells.flatMap((cell) => cell.steps);
  const from = steps.reduce((least, step) => Math.min(least, step.start_ns), Infinity);
  const span = steps.reduce((most, step) => Math.max(most, step.end_ns), from) - from || 1;
  const full = largest(steps.map(({ level }) => level));
  const rowPixels = Math.max(4, Math.min(24, Math.floor(400 / cells.length)));
  const canvas = element('canvas', {
    tabindex: 0,
    role: 'application',
    'aria-label': 'History by CPU',
  });
  const readout = element('p', { class: 'readout', role: 'status' });
  /** @param {number} ns */
  const clock = (ns) => new Date(originMs + ns / 1e6).toLocaleString();
  const scale = () => (canvas.clientWidth - HEAT_LABEL_PIXELS) / span;
  let [row, column] = [0, 0];

  const draw = () => {
    const context = freshContext(canvas, cells.length * rowPixels + HEAT_AXIS_PIXELS);
    const [accent, muted, ink] = ['accent', 'muted', 'ink'].map(colour);
    const pixels = scale();
    cells.forEach((cell, y) => {
      context.fillStyle = muted;
      if (y % Math.ceil(14 / rowPixels) === 0) {
        drawLabel(context, `CPU ${cell.cpu}`, 0, (y + 0.5) * rowPixels, HEAT_LABEL_PIXELS);
      }
      context.fillStyle = accent;
      context.strokeStyle = ink;
      cell.steps.forEach(({ start_ns, end_ns, level }, x) => {
        const [left, right] = [start_ns, end_ns].map((ns) =>
          Math.round(HEAT_LABEL_PIXELS + (ns - from) * pixels),
        );
        context.globalAlpha = level === null ? 0 : 0.08 + (0.92 * level) / (full || 1);
        context.fillRect(left, y * rowPixels, right - left, rowPixels - 1);
        context.globalAlpha = 1;
        if (y === row && x === column)
          context.strokeRect(left + 0.5, y * rowPixels + 0.5, right - left - 1, rowPixels - 2);
      });
    });
    const bottom = cells.length * rowPixels + HEAT_AXIS_PIXELS / 2;
    context.fillStyle = muted;
    context.fillText(clock(from), HEAT_LABEL_PIXELS, bottom);
    context.textAlign = 'right';
    const last = clock(from + span);
    if (2 * context.measureText(last).width < span * pixels) {
      context.fillText(last, canvas.clientWidth, bottom);
    }
    const step = cells[row].steps[column];
    if (step)
      fill(readout, [
        element('b', {}, meterLevel(cells[row], step.level)),
        ` on CPU ${cells[row].cpu} at ${clock(step.start_ns)}`,
      ]);
  };
  /** @type {(y: number, x: number) => void} */
  const point = (y, x) => {
    if (!cells[y]?.steps[x]) return;
    [row, column] = [y, x];
    draw();
  };
  canvas.addEventListener('mousemove', ({ offsetX, offsetY }) => {
    const y = Math.floor(offsetY / rowPixels);
    const ns = from + (offsetX - HEAT_LABEL_PIXELS) / scale();
    point(
      y,
      cells[y]?.steps.findIndex((step) => step.start_ns <= ns && ns < step.end_ns),
    );
  });
  onKeys(canvas, {
    ArrowUp: () => point(row - 1, column),
    ArrowDown: () => point(row + 1, column),
    ArrowLeft: () => point(row, column - 1),
    ArrowRight: () => point(row, column + 1),
  });
  keepDrawn(canvas, draw);
  return [
    canvas,
    readout,
    hint(`The strongest shade is ${meterLevel(cells[0], full)}. A gap was not watched.`),
  ];
}

/** @param {Profile} profile */
export function meterSection(profile) {
  if (!profile.meter_entries.length) return null;
  const steps = groupBy(profile.meter_step_levels, (step) => step.entry);
  const cells = profile.meter_entries.map((entry, i) => ({
    ...entry,
    ...profile.meter_entry_levels[i],
    cpu: profile.meter[entry.meter].cpu,
    steps: steps.get(i) ?? [],
  }));
  const entries = [...groupBy(cells, (cell) => cell.name).values()];
  const table = meterTable([...new Set(cells.map((cell) => cell.cpu))], entries);
  const kept = entries.filter((entry) => entry.some((cell) => cell.steps.length));
  const key = hint(
    'Readings are estimates from the time for which each entry was watched. ' +
      'Shares are shaded against the largest share, and rates against the largest of their row.',
  );
  if (!kept.length) return section('Meter', table, key);
  const originMs = Number(profile.runs[0]?.started_unix_ns ?? 0) / 1e6;
  const history = element('div');
  const named = kept.map((own) => ({ name: own[0].name, own }));
  const choice = picker('Which entry', named, ({ own }) =>
    fill(history, meterHistory(own, originMs)),
  );
  return section(
    'Meter',
    table,
    key,
    element('h3', {}, 'Over time'),
    element('div', { class: 'tools' }, choice),
    history,
  );
}
