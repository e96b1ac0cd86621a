// Puts the page together. A section that has no data gives null, and is left out.
import { goTo, startAddress } from './address.js';
import { bottlenecksSection } from './bottlenecks.js';
import { collectionsSection } from './collections.js';
import { countersSection } from './counters.js';
import { readProfile } from './data.js';
import { diffFacts, diffSections } from './diff.js';
import { button, element, hint } from './dom.js';
import { flameSection } from './flame_sources.js';
import { printable } from './format.js';
import { functionsSection } from './functions.js';
import { imbalanceSection } from './imbalance.js';
import { jobSection, mpiSection } from './job.js';
import { locksSection } from './locks.js';
import { meterSection } from './meter.js';
import { regionsSection } from './regions.js';
import {
  filterNotice,
  lossesSection,
  profileFacts,
  profileNotices,
  profileTitle,
} from './summary.js';
import { processesSection, threadsSection } from './threads.js';
import { timelineSection } from './timeline.js';

const PROFILE_SECTIONS = [
  bottlenecksSection,
  jobSection,
  lossesSection,
  profileNotices,
  flameSection,
  timelineSection,
  regionsSection,
  functionsSection,
  threadsSection,
  processesSection,
  mpiSection,
  imbalanceSection,
  locksSection,
  collectionsSection,
  countersSection,
  meterSection,
];

function themeButton() {
  const root = document.documentElement;
  const preference = matchMedia('(prefers-color-scheme: dark)');
  const toggle = button('', () => apply(root.dataset.theme !== 'dark'));
  /** @param {boolean} dark */
  function apply(dark) {
    root.dataset.theme = dark ? 'dark' : 'light';
    toggle.textContent = dark ? 'Light' : 'Dark';
    for (const drawn of document.querySelectorAll('.drawn'))
      drawn.dispatchEvent(new Event('themechange'));
  }
  preference.addEventListener('change', () => apply(preference.matches));
  apply(preference.matches);
  return toggle;
}

/**
 * @param {string} title
 * @param {HTMLElement} overview
 * @param {(HTMLElement | null)[]} parts
 */
function showPage(title, overview, parts) {
  const sections = parts.filter((part) => part !== null);
  const links = sections.map((part) => {
    const link = element('a', { href: `#${part.id}` }, part.getAttribute('aria-label'));
    link.addEventListener('click', (event) => {
      event.preventDefault();
      goTo(part.id);
    });
    return link;
  });
  document.title = printable(`${title} · Sojourn`);
  document.body.append(
    element(
      'nav',
      { 'aria-label': 'Sections' },
      element('b', {}, 'Sojourn'),
      ...links,
      themeButton(),
    ),
    element(
      'main',
      {},
      element('header', {}, element('h1', { title }, title), overview),
      ...sections,
      !sections.length && hint('Nothing was measured.'),
    ),
  );
  startAddress();
}

const diffData = document.getElementById('diff-data');
if (diffData) {
  /** @type {import('./diff.js').Diff} */
  const diff = JSON.parse(diffData.textContent ?? '');
  showPage(`${diff.old.path} → ${diff.new.path}`, diffFacts(diff), diffSections(diff));
} else {
  const profile = readProfile(document.getElementById('profile-data')?.textContent ?? '');
  showPage(
    profileTitle(profile),
    element('div', {}, profileFacts(profile), filterNotice(profile)),
    PROFILE_SECTIONS.map((build) => build(profile)),
  );
}
