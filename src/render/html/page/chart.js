// Charts, drawn by uPlot in the page's colours.
import { follow, keep, slug } from './address.js';
import { colour, element, keepDrawn, largest } from './dom.js';
import { bytes, compact, count, duration } from './format.js';

/**
 * @typedef {import('./format.js').Figure} Figure
 * @typedef {{label: string, values: Figure[], format: (value: Figure) => string,
 *   ticks?: number[]}} ChartAxis
 * @typedef {{label: string, values: Figure[], colour: string, bars?: boolean}} ChartSeries
 */

const CHART_PIXELS = 190;
const CHART_REACH_PIXELS = 4;
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);
const ROUND_NUMBERS = Array.from(
  { length: 54 },
  (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3),
);

/**
 * Leaves room for the outermost bars.
 * @param {unknown} _
 * @param {number} low
 * @param {number} high
 * @returns {[number, number]}
 */
function withMargins(_, low, high) {
  const margin = (high - low || high || 1) / 40;
  return [Math.max(low - margin, Math.min(low, 0)), high + margin];
}

/**
 * Where many points share the pixels under the pointer, the highest is the one that is seen.
 * @param {import('../vendor/uplot/uPlot')} plot
 * @param {number} _
 * @param {number} nearest
 */
function highestNearby(plot, _, nearest) {
  const [xs, ys] = plot.data;
  const [from, to] = [-1, 1].map((side) =>
    plot.posToVal(Number(plot.cursor.left) + side * CHART_REACH_PIXELS, 'x'),
  );
  let best = nearest;
  for (const step of [-1, 1]) {
    for (let i = nearest + step; xs[i] >= from && xs[i] <= to; i += step) {
      if (Number(ys[i]) > Number(ys[best])) best = i;
    }
  }
  return best;
}

/**
 * @param {string} title
 * @param {ChartAxis} x
 * @param {ChartSeries[]} lines
 * @param {(value: Figure) => string} format
 */
export function chart(title, x, lines, format) {
  const place = element('div', { role: 'img', 'aria-label': title });
  /** @type {import('../vendor/uplot/uPlot') | undefined} */
  let plot;
  /** @type {(label: ChartAxis['format']) => import('../vendor/uplot/uPlot').Axis} */
  const axis = (label) => ({
    stroke: colour('muted'),
    grid: { stroke: colour('line'), width: 1 },
    ticks: { show: false },
    incrs: label === bytes ? POWERS_OF_TWO : ROUND_NUMBERS,
    values: (_, ticks) => ticks.map(label),
  });
  /** @type {(label: ChartAxis['format']) => (plot: unknown, value: Figure) => string} */
  const reading = (label) => (_, value) => (value === null ? '–' : label(value));

  let zoom = '';
  /** @param {string} text */
  const keepZoom = (text) => keep(slug(title), (zoom = text));

  const draw = () => {
    plot?.destroy();
    const series = lines.map((line) => ({
      label: line.label,
      stroke: colour(line.colour),
      width: line.bars ? 0 : 1.5,
      spanGaps: true,
      value: reading(format),
      points: { show: !line.bars && x.values.length < 4 },
      ...(line.bars && {
        fill: colour(line.colour),
        paths: uPlot.paths.bars?.({ size: [0.85, 28, 2] }),
      }),
    }));
    const data = [x.values.map(Number), ...lines.map((line) => line.values)];

    plot = new uPlot(
      {
        width: place.clientWidth,
        height: CHART_PIXELS,
        padding: [10, 30, 0, 0],
        cursor: lines[0].bars && !x.ticks ? { dataIdx: highestNearby } : {},
        hooks: {
          setSelect: [
            (self) => {
              const { left, width } = self.select;
              const ends = [left, left + width].map((at) => self.posToVal(at, 'x'));
              if (width > 0 && !x.ticks) keepZoom(ends.join('_'));
            },
          ],
        },
        scales: {
          x: { time: false, range: withMargins },
          y: { range: (_, __, most) => [0, most * 1.05 || 1] },
        },
        axes: [
          { ...axis(x.format), size: 30, space: 80, splits: x.ticks },
          { ...axis(format), size: 76 },
        ],
        series: [{ label: x.label, value: reading(x.format) }, ...series],
      },
      /** @type {import('../vendor/uplot/uPlot').AlignedData} */ (data),
      place,
    );
    const [min, max] = zoom.split('_').map(Number);
    if (min < max) plot.setScale('x', { min, max });
  };

  keepDrawn(place, draw);
  place.addEventListener('dblclick', () => keepZoom(''), { capture: true });
  follow(slug(title), (text) => {
    zoom = text;
    if (plot) draw();
  });

  return element('figure', {}, element('figcaption', {}, title), place);
}

const HISTOGRAM_BARS = 48;
const HISTOGRAM_TICKS = 5;
// A point stands for a bucket of the runtime's, which is up to a 16th wide.
const BUCKET_OCTAVES = Math.log2(17 / 16);

/**
 * Shares a point's count between the two bars that its bucket may touch. Giving it all to the
 * nearer one would draw a comb, since bars hold now two buckets and now three.
 * @param {number[]} counts
 * @param {number} at In bars, as is `width`.
 * @param {number} width
 * @param {number} amount
 */
function addToBars(counts, at, width, amount) {
  const first = Math.round(at - width / 2);
  const inFirst = Math.round(amount * Math.min(1, (first + 0.5 - (at - width / 2)) / width));
  counts[first] += inFirst;
  if (inFirst < amount) counts[first + 1] += amount - inFirst;
}

/**
 * Durations on a logarithmic scale. Null if there are none.
 * @param {string} what
 * @param {number[]} points Each duration, followed by its count.
 */
export function histogram(what, points) {
  if (!points.length) return null;
  /** @param {number} ns */
  const octave = (ns) => Math.log2(Math.max(ns, 1));
  const octaves = points.filter((_, i) => i % 2 === 0).map(octave);
  const least = octaves.reduce((a, b) => Math.min(a, b));
  const span = largest(octaves) - least;
  const step = Math.max(span / HISTOGRAM_BARS, 1 / 8);
  const margin = Math.max(1, Math.ceil((HISTOGRAM_BARS / 2 - span / step) / 2));
  const low = least - margin * step;
  const counts = Array(Math.round(span / step) + 2 * margin + 1).fill(0);
  for (let i = 0; i < points.length; i += 2) {
    addToBars(counts, (octave(points[i]) - low) / step, BUCKET_OCTAVES / step, points[i + 1]);
  }
  const round = ROUND_NUMBERS.map(octave).filter(
    (at) => at >= low && at <= low + counts.length * step,
  );
  /** @type {ChartAxis} */
  const x = {
    ticks: round.filter((_, i) => i % Math.ceil(round.length / HISTOGRAM_TICKS) === 0),
    label: 'about',
    values: counts.map((_, i) => low + i * step),
    format: (at) => duration(2 ** Number(at)),
  };
  const bars = { label: what, values: counts.map((n) => n || null), colour: 'accent', bars: true };
  return chart(`Lengths of ${what}`, x, [bars], (n) => (Number(n) < 1e5 ? count(n) : compact(n)));
}
