// A table or tree that sorts, folds and searches. Of a long one, only what is in view is built.
import { follow, keep, slug } from './address.js';
import { STATES, button, element, fill, onKeys, searchBox, stateBar, swatch } from './dom.js';
import { compareNames, count, counted, duration, mentions, share } from './format.js';

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => number | string | null} value What it sorts by.
 * @property {(item: Item) => Node | string} [show] By default, the value.
 * @property {number} [width] In pixels, for a figure. The others share what is left.
 * @property {Node} [mark] Goes before the title.
 * @property {boolean} [minor] It is left out of a narrow window.
 */

/**
 * @template Item
 * @typedef {object} GridRow
 * @property {Item} item
 * @property {GridRow<Item> | null} parent
 * @property {GridRow<Item>[]} children
 * @property {number} index
 * @property {number} depth
 * @property {boolean} folded
 * @property {boolean} found It is a match, or lies above or below one.
 */

const GRID_ROW_PIXELS = 26;
const GRID_BUILT_ROWS = 200;
const GRID_SEARCH_ROWS = 8;
const GRID_PAGE_ROWS = 14;
const GRID_TEXT_PIXELS = 170;
const GRID_NARROW_TEXT_PIXELS = 110;
const GRID_DEEPEST_INDENT = 12;

let gridsMade = 0;

/** @template Item */
export class Grid {
  /**
   * @param {string} label
   * @param {Column<Item>[]} columns
   * @param {Item[]} items
   * @param {object} [options]
   * @param {(item: Item) => number | null} [options.parentOf] The index of an earlier item.
   * @param {(item: Item) => void} [options.onSelect]
   * @param {string} [options.sortBy] A column's title.
   */
  constructor(label, columns, items, { parentOf, onSelect, sortBy } = {}) {
    this.columns = columns;
    this.onSelect = onSelect;
    this.key = slug(label);
    this.id = `grid${gridsMade++}`;
    /** @type {GridRow<Item>[]} */
    this.rows = [];
    /** @type {GridRow<Item>[]} */
    this.roots = [];
    /** @type {GridRow<Item>[]} */
    this.shown = [];
    items.forEach((item, index) => {
      const parent = this.rows[parentOf?.(item) ?? -1] ?? null;
      const depth = parent ? parent.depth + 1 : 0;
      const row = { item, parent, children: [], index, depth, folded: false, found: true };
      this.rows.push(row);
      (parent ? parent.children : this.roots).push(row);
    });
    this.isTree = this.roots.length < this.rows.length;
    this.sorted = -1;
    this.descending = false;
    this.current = this.roots[0];
    this.body = element('tbody');
    this.heads = columns.map((column, index) => this.head(column, index));
    const role = this.isTree ? 'treegrid' : 'grid';
    this.table = element(
      'table',
      { role, 'aria-label': label, tabindex: 0 },
      element('thead', {}, element('tr', {}, ...this.heads)),
      this.body,
    );
    /** @type {(shown: Column<Item>[], text: number) => string} */
    const least = (shown, text) =>
      `${shown.reduce((sum, { width }) => sum + (width ?? text), 0)}px`;
    const major = columns.filter((column) => !column.minor);
    this.table.style.setProperty('--least', least(columns, GRID_TEXT_PIXELS));
    this.table.style.setProperty('--narrow', least(major, GRID_NARROW_TEXT_PIXELS));
    this.viewport = element('div', { class: 'grid', tabindex: -1 }, this.table);
    this.element = element('div', {}, this.toolbar(label), this.viewport);
    this.listen();
    this.firstSorted = columns.findIndex((column) => column.title === sortBy);
    this.sort(this.firstSorted);
    this.firstRow = this.shown[0];
    this.select(this.firstRow);
    this.followAddress();
  }

  followAddress() {
    follow(`${this.key}.sort`, (text) => {
      const index = this.columns.findIndex(({ title }) => title === text.replace(/^-/, ''));
      if (index >= 0) this.sort(index, text.startsWith('-'));
      else this.sort(this.firstSorted);
    });
    follow(`${this.key}.fold`, (text) => {
      const listed = new Set(text.split('.'));
      for (const row of this.rows) {
        row.folded = row.children.length > 0 && listed.has(`${row.index}`) !== listed.has('all');
      }
      this.list();
    });
    follow(`${this.key}.row`, (text) => this.select(this.rows[parseInt(text)] ?? this.firstRow));
  }

  /** The folded rows, or if that is shorter, all but the others. */
  keepFolds() {
    const inner = this.rows.filter((row) => row.children.length);
    /** @param {boolean} folded */
    const indices = (folded) =>
      inner.filter((row) => row.folded === folded).map((row) => row.index);
    const [folded, open] = [indices(true), indices(false)];
    keep(`${this.key}.fold`, (folded.length > open.length ? ['all', ...open] : folded).join('.'));
  }

  /**
   * @param {Column<Item>} column
   * @param {number} index
   */
  head(column, index) {
    const sorter = button(column.title, () =>
      this.sort(index, index === this.sorted ? !this.descending : undefined),
    );
    if (column.mark) sorter.prepend(column.mark);
    const head = element('th', { scope: 'col' }, sorter);
    if (column.width) head.style.width = `${column.width}px`;
    head.classList.toggle('figure', Boolean(column.width));
    head.classList.toggle('minor', Boolean(column.minor));
    return head;
  }

  /** @param {string} label */
  toolbar(label) {
    if (!this.isTree && this.rows.length < GRID_SEARCH_ROWS) return null;
    const { input, status } = searchBox(`Search ${label.toLowerCase()}`, (wanted) =>
      this.search(wanted),
    );
    return element(
      'div',
      { class: 'tools' },
      input,
      this.isTree && button('Fold all', () => this.foldAll(true)),
      this.isTree && button('Unfold all', () => this.foldAll(false)),
      status,
    );
  }

  listen() {
    this.viewport.addEventListener('scroll', () => {
      if (this.shown.length > GRID_BUILT_ROWS) this.draw();
    });
    this.body.addEventListener('click', (event) => {
      const target = /** @type {Element} */ (event.target);
      const row = this.rows[Number(target.closest('tr')?.dataset.index)];
      if (row && target.matches('.twisty')) this.fold(row, !row.folded);
      this.select(row);
    });
    const inner = () => this.current.children.length > 0;
    onKeys(this.table, {
      ArrowDown: () => this.move(1),
      ArrowUp: () => this.move(-1),
      PageDown: () => this.move(GRID_PAGE_ROWS),
      PageUp: () => this.move(-GRID_PAGE_ROWS),
      Home: () => this.move(-Infinity),
      End: () => this.move(Infinity),
      Enter: () => this.fold(this.current, !this.current.folded),
      ArrowRight: () =>
        this.current.folded ? this.fold(this.current, false) : this.move(Number(inner())),
      ArrowLeft: () =>
        inner() && !this.current.folded
          ? this.fold(this.current, true)
          : this.select(this.current.parent),
    });
  }

  /** @param {number} index Of a column, or -1 for the order in which the items came. */
  sort(index, descending = Boolean(this.columns[index]?.width)) {
    const column = this.columns[index];
    const isFirst = index === this.firstSorted && descending === Boolean(column?.width);
    keep(`${this.key}.sort`, isFirst ? '' : `${descending ? '-' : ''}${column.title}`);
    [this.sorted, this.descending] = [index, descending];

    const keys = this.rows.map((row) => column?.value(row.item) ?? null);
    const sign = this.descending ? -1 : 1;
    /** @type {(a: GridRow<Item>, b: GridRow<Item>) => number} */
    const compare = (a, b) => {
      const [left, right] = [keys[a.index], keys[b.index]];
      if (left === right) return a.index - b.index;
      if (left === null || right === null) return left === null ? 1 : -1;
      if (typeof left === 'string') return sign * compareNames(left, String(right));
      return left < Number(right) ? -sign : sign;
    };
    this.roots.sort(compare);
    for (const row of this.rows) row.children.sort(compare);
    for (const head of this.heads) head.removeAttribute('aria-sort');
    this.heads[index]?.setAttribute('aria-sort', this.descending ? 'descending' : 'ascending');
    this.list();
  }

  /** @param {string} wanted In a tree it may be part of a path, as in "step/solve". */
  search(wanted) {
    const [first, ...others] = this.columns.filter((column, i) => !i || !column.width);
    /** @type {string[]} */
    const paths = [];
    const matched = new Set();
    for (const row of this.rows) {
      const above = row.parent ? `${paths[row.parent.index]}/` : '';
      paths.push(above + (first.value(row.item) ?? ''));
      const texts = [paths[row.index], ...others.map((column) => column.value(row.item))];
      const isBelow = Boolean(row.parent?.found);
      row.found =
        isBelow || texts.some((text) => typeof text === 'string' && mentions(text, wanted));
      if (row.found && !isBelow) matched.add(row);
    }
    for (const match of matched) {
      for (let row = match.parent; row; row = row.parent) {
        row.found = true;
        row.folded = false;
      }
    }

    this.list();
    this.keepFolds();
    this.select(wanted ? this.shown.find((row) => matched.has(row)) : this.current);
    return counted(matched.size, 'match', 'matches');
  }

  /**
   * @param {GridRow<Item>} row
   * @param {boolean} folded
   */
  fold(row, folded) {
    row.folded = folded && row.children.length > 0;
    this.list();
    this.keepFolds();
  }

  /** @param {boolean} folded */
  foldAll(folded) {
    for (const row of this.rows) row.folded = folded && row.children.length > 0;
    this.list();
    this.keepFolds();
  }

  /** @param {number} rows */
  move(rows) {
    const place = this.shown.indexOf(this.current) + rows;
    this.select(this.shown[Math.max(0, Math.min(place, this.shown.length - 1))]);
  }

  /** @param {GridRow<Item> | null | undefined} row */
  select(row) {
    if (!row) return;
    this.current = row;
    keep(`${this.key}.row`, row === this.firstRow ? '' : `${row.index}`);
    const top = this.shown.indexOf(row) * GRID_ROW_PIXELS;
    const lowest = top + 2 * GRID_ROW_PIXELS + 2 - this.viewport.clientHeight;
    this.viewport.scrollTop = Math.min(top, Math.max(this.viewport.scrollTop, lowest));
    this.draw();
    this.table.setAttribute('aria-activedescendant', `${this.id}-${row.index}`);
    this.onSelect?.(row.item);
  }

  list() {
    this.shown = [];
    /** @param {GridRow<Item>} row */
    const visit = (row) => {
      if (!row.found) return;
      this.shown.push(row);
      if (!row.folded) row.children.forEach(visit);
    };
    this.roots.forEach(visit);
    this.table.setAttribute('aria-rowcount', String(this.shown.length + 1));
    this.draw();
  }

  draw() {
    const all = this.shown.length;
    const built = all > GRID_BUILT_ROWS ? 3 * GRID_PAGE_ROWS : all;
    const wanted = Math.floor(this.viewport.scrollTop / GRID_ROW_PIXELS) - GRID_PAGE_ROWS;
    const first = Math.max(0, Math.min(wanted, all - built));
    /** @param {number} rows */
    const gap = (rows) =>
      rows > 0 &&
      element('tr', { 'aria-hidden': true, style: `height:${rows * GRID_ROW_PIXELS}px` });
    const lines = this.shown.slice(first, first + built).map((row, i) => this.line(row, first + i));
    fill(this.body, [gap(first), ...lines, gap(all - first - built)]);
  }

  /**
   * @param {GridRow<Item>} row
   * @param {number} place
   */
  line(row, place) {
    const cells = this.columns.map((column) => {
      const content = column.show?.(row.item) ?? String(column.value(row.item) ?? '');
      const titled = !column.width && typeof content === 'string';
      const cell = element('td', titled ? { title: content } : {}, content);
      cell.classList.toggle('figure', Boolean(column.width));
      cell.classList.toggle('faint', content === '0%');
      cell.classList.toggle('minor', Boolean(column.minor));
      return cell;
    });
    const line = element(
      'tr',
      {
        id: `${this.id}-${row.index}`,
        'data-index': row.index,
        'aria-rowindex': place + 2,
        'aria-selected': row === this.current,
      },
      ...cells,
    );
    if (!this.isTree) return line;
    line.setAttribute('aria-level', String(row.depth + 1));
    if (row.children.length) line.setAttribute('aria-expanded', String(!row.folded));
    const indent = `margin-left:${Math.min(row.depth, GRID_DEEPEST_INDENT)}em`;
    cells[0].prepend(element('span', { class: 'twisty', style: indent }));
    return line;
  }
}

/**
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number | null} value
 * @returns {Column<Item>}
 */
export function figureColumn(title, value, format = duration, width = 82) {
  return { title, value, show: (item) => format(value(item)), width };
}

/**
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number | null} value
 */
export function countColumn(title, value) {
  return figureColumn(title, value, count, 100);
}

/**
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number | null} value
 * @param {number} whole
 * @param {number} [width]
 */
export function shareColumn(title, value, whole, width) {
  return figureColumn(title, value, (part) => share(part, whole), width);
}

/**
 * @template Item
 * @param {Column<Item>} column
 */
export function minor(column) {
  return { ...column, minor: true };
}

/**
 * A stacked bar, then the share of each state that was measured.
 * @template {{time: import('./dom.js').Time}} Item
 * @param {Item[]} items
 * @returns {Column<Item>[]}
 */
export function stateColumns(items) {
  /** @type {(item: Item, part: number) => number} */
  const portion = ({ time }, part) => (time[part] ?? 0) / (time[0] || 1);
  /** @type {Column<Item>[]} */
  const shares = STATES.map((state, i) => ({
    title: state,
    mark: swatch(state),
    value: (item) => portion(item, i + 1),
    show: ({ time }) => share(time[i + 1], time[0]),
    width: 72,
    minor: true,
  }));
  return [
    {
      title: 'where it went',
      value: (item) => portion(item, 1),
      show: ({ time }) => stateBar(time),
    },
    ...shares.filter((_, i) => items.some(({ time }) => time[i + 1] !== null)),
  ];
}
