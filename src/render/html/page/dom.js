// Building the page. Strings only ever become text nodes, so no name can be taken for markup.
import { follow, keep, slug } from './address.js';
import { duration, printable, share } from './format.js';

/** @typedef {Node | string | null | false} Child */
/** @typedef {(number | null)[]} Time The wall time, then each state's. */

export const STATES = ['run', 'spin', 'lock', 'gc', 'ready', 'sleep'];

const FIRST_OPTIONS = 100;

const STATE_MEANINGS = [
  'on a CPU',
  'lock wait, on a CPU',
  'lock wait, off the CPU',
  'garbage collection',
  'waiting for a CPU',
  'I/O, timers, conditions',
];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const name in attributes) made.setAttribute(name, printable(String(attributes[name])));
  fill(made, children);
  return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) {
    if (child) fragment.append(typeof child === 'string' ? printable(child) : child);
  }
  parent.replaceChildren(fragment);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  const id = slug(title);
  return element('section', { id, 'aria-label': title }, element('h2', {}, title), ...children);
}

/** @param {Child[]} children */
export function hint(...children) {
  return element('p', { class: 'hint' }, ...children);
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function button(label, action) {
  const made = element('button', { type: 'button' }, label);
  made.addEventListener('click', action);
  return made;
}

/**
 * `search` gets the text in lower case, and gives what to say of the matches.
 * @param {string} label
 * @param {(wanted: string) => string} search
 */
export function searchBox(label, search) {
  const input = element('input', { type: 'search', placeholder: label, 'aria-label': label });
  const status = element('span', { class: 'hint', role: 'status' });
  const repeat = () => {
    const found = search(input.value.toLowerCase());
    status.textContent = input.value && found;
  };
  /** @param {string} text */
  const enter = (text) => {
    input.value = text;
    keep(slug(label), text);
    repeat();
  };
  input.addEventListener('input', () => enter(input.value));
  follow(slug(label), enter);
  return { input, status, repeat, enter };
}

/**
 * A list to choose from, or null if there is no choice. It starts at the first.
 * @param {string} label
 * @param {string[]} names
 * @param {(index: number) => void} choose
 */
export function chooser(label, names, choose) {
  if (names.length < 2) return null;
  const select = element('select', { 'aria-label': label });
  /** @param {number} length */
  const offer = (length) => {
    for (const name of names.slice(select.length, length))
      select.append(element('option', {}, name));
  };
  // Thousands of options are slow to lay out, so most wait until someone comes for them.
  offer(FIRST_OPTIONS);
  for (const type of ['focus', 'pointerdown']) select.addEventListener(type, () => offer(Infinity));

  select.addEventListener('change', () => {
    keep(slug(label), String(select.selectedIndex || ''));
    choose(select.selectedIndex);
  });
  follow(slug(label), (text) => {
    const index = names[Number(text)] === undefined ? 0 : Number(text);
    offer(index + 1);
    choose((select.selectedIndex = index));
  });
  return select;
}

/**
 * Shows the first of some named things, and gives a list to choose another from; of one, its name.
 * @template {{name: string}} Item
 * @param {string} label
 * @param {Item[]} items
 * @param {(item: Item) => void} show
 */
export function picker(label, items, show) {
  const names = items.map(({ name }) => name);
  const choice = chooser(label, names, (index) => show(items[index]));
  show(items[0]);
  return choice ?? names[0];
}

/**
 * @param {string} label
 * @param {boolean} atFirst
 * @param {(checked: boolean) => void} choose
 */
export function checkbox(label, atFirst, choose) {
  const input = element('input', { type: 'checkbox', 'aria-label': label });
  input.checked = atFirst;
  input.addEventListener('change', () => {
    keep(slug(label), input.checked === atFirst ? '' : String(input.checked));
    choose(input.checked);
  });
  follow(slug(label), (text) => choose((input.checked = text ? text === 'true' : atFirst)));
  return element('label', {}, input, ` ${label}`);
}

/** @param {[string, string][]} pairs */
export function facts(pairs) {
  const items = pairs.map(([name, value]) =>
    element('div', {}, element('dt', {}, name), element('dd', {}, value)),
  );
  return element('dl', { class: 'facts' }, ...items);
}

/**
 * Runs the action of a key that has one, in place of the browser's.
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener('keydown', (event) => {
    const plain = !event.ctrlKey && !event.metaKey && !event.altKey;
    if (!plain || event.target !== target || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** @param {Time} time */
export function describeTime(time) {
  const parts = STATES.map((state, i) => time[i + 1] && `${state} ${share(time[i + 1], time[0])}`);
  return parts.filter((part) => part && !part.endsWith(' 0%')).join(', ');
}

/**
 * @param {Time} time
 * @param {number} length From 0 to 1.
 */
export function stateBar(time, length = 1) {
  const label = describeTime(time);
  const bar = element('div', { class: 'bar', role: 'img', 'aria-label': label, title: label });
  bar.style.width = `${100 * length}%`;
  STATES.forEach((state, i) => {
    const part = (time[i + 1] ?? 0) / (time[0] || 1);
    if (part >= 0.002) bar.append(element('span', { class: state, style: `flex:${1000 * part}` }));
  });
  return bar;
}

/** @param {string} state */
export function swatch(state) {
  return element('span', { class: `swatch ${state}` });
}

/** @param {Time} time */
export function legend(time) {
  const items = STATES.map((state, i) => {
    const ns = time[i + 1];
    const amount = ns === null ? 'n/a' : `${share(ns, time[0])} · ${duration(ns)}`;
    return element(
      'li',
      {},
      swatch(state),
      element('b', {}, state),
      ` ${amount}`,
      element('small', {}, ns === null ? 'not measured' : STATE_MEANINGS[i]),
    );
  });
  return element('ul', { class: 'legend' }, ...items);
}

/** @param {Time[]} times */
export function sumTimes(times) {
  /** @type {Time} */
  const sum = Array(STATES.length + 1).fill(null);
  for (const time of times) {
    for (let i = 0; i < time.length; i++) {
      if (time[i] !== null) sum[i] = (sum[i] ?? 0) + Number(time[i]);
    }
  }
  return sum;
}

/** @param {string} name A custom property of the style sheet, without its dashes. */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * Draws whenever the target's width or the theme changes, and first when it has a width.
 * @param {HTMLElement} target
 * @param {() => void} draw
 */
export function keepDrawn(target, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (target.clientWidth === width) return;
    width = target.clientWidth;
    if (width) requestAnimationFrame(draw);
  }).observe(target);
  target.classList.add('drawn');
  // A double click would select the text beside it.
  target.addEventListener('mousedown', (event) => event.detail > 1 && event.preventDefault());
  target.addEventListener('themechange', draw);
}

/**
 * Sizes a canvas to its place and to the screen's density, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '12px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

/**
 * Draws as much of a text as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
export function drawLabel(context, text, x, y, width) {
  const whole = printable(text);
  const fitting = Math.floor((whole.length * width) / context.measureText(whole).width);
  if (fitting >= whole.length) context.fillText(whole, x, y);
  else if (fitting > 3) context.fillText(`${whole.slice(0, fitting - 2)}…`, x, y, width);
}

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * The sum of what is known, or null if nothing is.
 * @param {(number | null)[]} values
 */
export function total(values) {
  return values.reduce((sum, value) => (value === null ? sum : (sum ?? 0) + value), null);
}

/** @param {(number | null)[]} values */
export function largest(values) {
  return values.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);
}
