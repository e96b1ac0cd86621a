// Panning and zooming along one axis, by mouse, wheel, touchpad and fingers.

const DRAG_THRESHOLD_PIXELS = 4;
const WHEEL_LINE_PIXELS = 33;

/**
 * @param {HTMLElement} target
 * @param {object} actions Places are in pixels from the target's left edge.
 * @param {(from: number, to: number, factor: number) => void} actions.move What is at `from` goes
 *   to `to`, and the view spans `factor` times as much.
 * @param {(event: MouseEvent) => void} actions.click One that ends no drag.
 * @param {(event: MouseEvent | null) => void} actions.hover
 */
export function onGestures(target, { move, click, hover }) {
  /** @type {Map<number, number>} */
  const held = new Map();
  let dragged = false;
  /** @param {MouseEvent} event */
  const placeOf = ({ clientX }) => clientX - target.getBoundingClientRect().left;
  const grip = () => {
    const [first, second = first] = held.values();
    return { middle: (first + second) / 2, spread: Math.max(Math.abs(first - second), 1) };
  };

  target.addEventListener('pointerdown', (event) => {
    if (event.button !== 0) return;
    target.setPointerCapture(event.pointerId);
    dragged = held.size > 0;
    held.set(event.pointerId, placeOf(event));
  });
  target.addEventListener('pointermove', (event) => {
    const last = held.get(event.pointerId);
    if (last === undefined) return hover(event);
    dragged ||= Math.abs(placeOf(event) - last) >= DRAG_THRESHOLD_PIXELS;
    if (!dragged) return;
    const before = grip();
    held.set(event.pointerId, placeOf(event));
    const after = grip();
    move(before.middle, after.middle, before.spread / after.spread);
  });
  target.addEventListener('pointerup', ({ pointerId }) => held.delete(pointerId));
  target.addEventListener('pointercancel', ({ pointerId }) => held.delete(pointerId));
  target.addEventListener('pointerleave', () => hover(null));
  target.addEventListener('click', (event) => dragged || click(event));

  // A touchpad's pinch comes as the wheel with Ctrl. The plain wheel is left to scroll.
  const turn = (/** @type {WheelEvent} */ event) => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
    const [across, down, at] = [unit * event.deltaX, unit * event.deltaY, placeOf(event)];
    if (event.ctrlKey || event.metaKey) move(at, at, 2 ** Math.max(-1, Math.min(down / 100, 1)));
    else if (event.shiftKey || Math.abs(across) > Math.abs(down))
      move(at, at - (across || down), 1);
    else return;
    event.preventDefault();
  };
  target.addEventListener('wheel', turn, { passive: false });
}
