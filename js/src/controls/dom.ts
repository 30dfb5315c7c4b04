/** Creates an HTML element. String `children` become text nodes, and are never parsed as HTML. */
export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function createSvgElement(
  tag: string,
  attributes: Record<string, string | number>,
  text = "",
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

export function createButton(
  label: string,
  onclick: () => void,
  className = "",
): HTMLButtonElement {
  return createElement(
    "button",
    { type: "button", className: `ew-button ${className}`, onclick },
    label,
  );
}

/** Returns a random id. A counter would collide, since a page can load this module repeatedly. */
export function createUniqueId(): string {
  return `ew-${Math.random().toString(36).slice(2)}`;
}

export function downloadFile(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
