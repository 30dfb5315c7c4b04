/**
 * Per-window state in sessionStorage. A document's active expert persists across a reload or a
 * kernel restart, so that neither reveals the dashboard and its truths to that expert.
 */

export function getActiveExpertId(path: string): string {
  return sessionStorage.getItem(`elicit-seat ${path}`) ?? "";
}

export function setActiveExpertId(path: string, expertId: string): void {
  sessionStorage.setItem(`elicit-seat ${path}`, expertId);
}

export function getWindowId(): string {
  const id = sessionStorage.getItem("elicit-window") ?? Math.random().toString(36).slice(2);
  sessionStorage.setItem("elicit-window", id);
  return id;
}
