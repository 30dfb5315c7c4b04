const FOCUSABLE_SELECTOR = ":is(input, textarea, select, button):enabled:not([hidden])";

/**
 * Records the focused control within `root` by index, with its selection. Returns a function that
 * focuses the control at that index if the original has been replaced.
 */
export function saveControlFocus(root: HTMLElement): () => void {
  const listControls = () => [
    ...root.querySelectorAll<HTMLInputElement>("input, textarea, [role=slider]"),
  ];
  const focused = document.activeElement as HTMLInputElement;
  const index = listControls().indexOf(focused);
  const { selectionStart, selectionEnd, value } = focused ?? {};
  return () => {
    const replacement = listControls()[index];
    if (!replacement || focused.isConnected) return;
    replacement.focus({ preventScroll: true });
    if (typeof selectionStart === "number" && replacement.value === value)
      replacement.setSelectionRange(selectionStart, selectionEnd);
  };
}

/** Calls `render`, then restores the focus within `root`, or moves it to a newly opened form. */
export function renderPreservingFocus(root: HTMLElement, render: () => void): void {
  const focused = document.activeElement as HTMLElement;
  if (!root.contains(focused)) return render();
  const previousForms = new Set(root.querySelectorAll(".ew-form"));
  const ancestors: Element[] = [];
  for (
    let ancestor = focused.parentElement;
    ancestor && root.contains(ancestor);
    ancestor = ancestor.parentElement
  ) {
    ancestors.push(ancestor);
  }
  render();
  const newForms = [...root.querySelectorAll(".ew-form")].filter(
    (form) => !previousForms.has(form),
  );
  if (newForms.length === 1) {
    newForms[0].querySelector<HTMLElement>(FOCUSABLE_SELECTOR)?.focus({ preventScroll: true });
    newForms[0].scrollIntoView({ block: "nearest" });
  } else if (focused.isConnected && !focused.matches(":disabled")) {
    if (document.activeElement !== focused) focused.focus(); // reordering an element blurs it
  } else {
    const nearestAncestor = ancestors.find(
      (ancestor) => ancestor.isConnected && ancestor.querySelector(FOCUSABLE_SELECTOR),
    );
    nearestAncestor?.querySelector<HTMLElement>(FOCUSABLE_SELECTOR)?.focus({ preventScroll: true });
  }
}
