// Figures as the text report writes them. What was not measured is n/a.

/** @typedef {number | null} Figure */

/**
 * Three significant digits, in the largest unit that leaves a whole part.
 * @param {Figure} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  if (value === null) return 'n/a';
  let unit = 0;
  let size = Math.abs(value);
  for (; size >= 999.5 && unit < units.length - 1; unit++) size /= step;
  const whole = size >= 99.95 || (unit === 0 && Number.isInteger(size));
  const decimals = whole ? 0 : size >= 9.995 ? 1 : 2;
  // Rounded in the text report's steps; toFixed alone would differ from it at 1.365.
  for (let i = 0; i < decimals; i++) size *= 10;
  const digits = (Math.round(size) / 10 ** decimals).toFixed(decimals);
  return (value < 0 ? '-' : '') + digits + units[unit];
}

/** @param {Figure} ns */
export function duration(ns) {
  return scaled(ns === null ? ns : Math.round(ns), 1000, [' ns', ' µs', ' ms', ' s']);
}

/** @param {Figure} size */
export function bytes(size) {
  return scaled(size, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB']);
}

/** @param {Figure} value */
export function compact(value) {
  return scaled(value, 1000, ['', 'k', 'M', 'G', 'T']);
}

const GROUPED = new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 });

/** @param {Figure} value */
export function count(value) {
  return value === null ? 'n/a' : GROUPED.format(value);
}

/**
 * @param {Figure} part
 * @param {Figure} whole
 */
export function share(part, whole) {
  return part === null || !whole ? 'n/a' : `${Math.round((100 * part) / whole)}%`;
}

/**
 * @param {number} number
 * @param {string} one
 */
export function counted(number, one, many = `${one}s`) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

/**
 * @param {string} text
 * @param {string} wanted In lower case.
 */
export function mentions(text, wanted) {
  return printable(text).toLowerCase().includes(wanted);
}

/**
 * The same for many texts, of which few differ.
 * @param {string} wanted In lower case.
 */
export function matcher(wanted) {
  /** @type {Map<string, boolean>} */
  const verdicts = new Map();
  return (/** @type {string} */ text) => {
    if (!verdicts.has(text)) verdicts.set(text, mentions(text, wanted));
    return Boolean(verdicts.get(text));
  };
}

/** Puts worker-2 before worker-10. */
export const compareNames = new Intl.Collator('en', { numeric: true }).compare;

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * Shows controls, and the characters that would reorder their neighbours, as escapes.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
  });
}
