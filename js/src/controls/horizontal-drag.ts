export interface DragCallbacks {
  /** Called once with the `pointerdown` event, when the gesture is known to be a drag. */
  onStart(event: PointerEvent): void;
  onMove(event: PointerEvent): void;
  /** `isCancelled` is true if the browser took the gesture over, so its edit must be reverted. */
  onEnd(isCancelled: boolean): void;
}

const TOUCH_THRESHOLD_PX = 16; // above the distance at which browsers start to scroll

/**
 * Calls `callbacks` for horizontal drags on `element`, which needs `touch-action: pan-y`.
 * A touch becomes a drag only after it moves sideways, so that scrolling changes no value.
 */
export function addHorizontalDragListeners(element: HTMLElement, callbacks: DragCallbacks): void {
  let downEvent: PointerEvent | null = null;
  let isDragging = false;
  const startDrag = (event: PointerEvent) => {
    isDragging = true;
    callbacks.onStart(event);
  };
  const endGesture = (isCancelled: boolean) => {
    if (isDragging) callbacks.onEnd(isCancelled);
    [downEvent, isDragging] = [null, false];
  };
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (!event.isPrimary) return endGesture(true);
    event.preventDefault();
    downEvent = event;
    element.setPointerCapture(event.pointerId);
    if (event.pointerType === "mouse") startDrag(event);
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId !== downEvent?.pointerId) return;
    if (!isDragging) {
      const distanceX = Math.abs(event.clientX - downEvent.clientX);
      const distanceY = Math.abs(event.clientY - downEvent.clientY);
      if (Math.max(distanceX, distanceY) < TOUCH_THRESHOLD_PX) return;
      if (distanceX < 2 * distanceY) return endGesture(true);
      startDrag(downEvent);
    }
    callbacks.onMove(event);
  });
  element.addEventListener("pointercancel", () => endGesture(true));
  element.addEventListener("lostpointercapture", () => endGesture(false));
}
