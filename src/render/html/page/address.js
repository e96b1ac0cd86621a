// The view, kept in the address as "#section&key=text&...", so that a reload, Back and a link all
// give it again. Whatever has a state follows a key; the empty text is its first state.

// Browsers refuse a page that rewrites its address at every move of a drag.
const ADDRESS_DELAY_MS = 100;

/** @type {Map<string, {apply: (text: string) => void, text: string}>} */
const followers = new Map();
const address = {
  section: '',
  values: new URLSearchParams(),
  applying: true, // Until the page is built, too.
  beginsStep: true,
  touchedSection: '',
  timer: 0,
};

/** @param {string} label */
export function slug(label) {
  return label.toLowerCase().replaceAll(' ', '-');
}

function writeAddress() {
  clearTimeout(address.timer);
  address.timer = 0;
  const hash = `#${[address.section, String(address.values)].filter(Boolean).join('&')}`;
  if (hash === (location.hash || '#')) return;
  history[address.beginsStep ? 'pushState' : 'replaceState'](null, '', hash);
  address.beginsStep = false;
}

/** Followers are told in the order in which they came, so later ones may rest on earlier ones. */
function applyAddress() {
  address.applying = true;
  for (const [key, follower] of followers) {
    const text = address.values.get(key) ?? '';
    if (text === follower.text) continue;
    follower.text = text;
    follower.apply(text);
  }
  address.applying = false;
}

function scrollToSection() {
  const target = document.getElementById(address.section);
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
}

/**
 * @param {string} key
 * @param {(text: string) => void} apply The text may be anything, since people edit addresses.
 */
export function follow(key, apply) {
  followers.delete(key);
  followers.set(key, { apply, text: '' });
  keep(key, '');
}

/**
 * Notes a state that its owner shows already.
 * @param {string} key
 * @param {string} text
 */
export function keep(key, text) {
  const follower = followers.get(key);
  if (follower) follower.text = text;
  if (address.applying || text === (address.values.get(key) ?? '')) return;

  if (text) address.values.set(key, text);
  else address.values.delete(key);
  address.section = address.touchedSection || address.section;
  if (address.beginsStep) queueMicrotask(writeAddress);
  else address.timer ||= setTimeout(writeAddress, ADDRESS_DELAY_MS);
}

/**
 * Leads to a section, with other states than it had.
 * @param {string} section
 * @param {Record<string, string>} changes
 */
export function goTo(section, changes = {}) {
  for (const [key, text] of Object.entries(changes)) {
    if (text) address.values.set(key, text);
    else address.values.delete(key);
  }
  address.section = address.touchedSection = section;
  applyAddress();
  scrollToSection();
  queueMicrotask(writeAddress);
}

function readAddress() {
  const [first] = location.hash.slice(1).split('&');
  const section = first.includes('=') ? '' : first;
  const moved = section !== address.section;
  clearTimeout(address.timer);
  Object.assign(address, {
    section,
    values: new URLSearchParams(location.hash.slice(1 + section.length)),
    beginsStep: true,
    timer: 0,
  });
  applyAddress();
  // Canvases get their heights in the frame after the one that gives them a width.
  const next = requestAnimationFrame;
  if (moved) next(() => next(() => next(scrollToSection)));
}

/** Back undoes a click, a drag or Enter, and all that was typed in one place. */
export function startAddress() {
  for (const type of ['pointerdown', 'focusin', 'keydown', 'wheel', 'change']) {
    const listener = (/** @type {Event} */ event) => {
      const { target } = event;
      const section = (target instanceof Element && target.closest('section')?.id) || '';
      const goesOn =
        type === 'wheel' || (event instanceof KeyboardEvent && !/^(Enter|Escape)$/.test(event.key));
      if (!goesOn || section !== address.touchedSection) {
        if (address.timer) writeAddress();
        address.beginsStep = true;
      }
      address.touchedSection = section;
    };
    addEventListener(type, listener, { capture: true, passive: true });
  }
  history.scrollRestoration = 'manual';
  addEventListener('popstate', readAddress);
  readAddress();
}
