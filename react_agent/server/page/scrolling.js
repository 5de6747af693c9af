// Keeps to the end of a chat as it grows, unless the reader has scrolled up or opened something.

import { $ } from "./parts.js";

const NEAR_END = 40; // pixels

const pane = $("scroller");
let isAtEnd = true;
let top = 0;

export function toEnd() {
  isAtEnd = true;
  pane.scrollTop = pane.scrollHeight;
  top = pane.scrollTop;
}

// Something that has come at the end of the chat is read from its start, however long it is.
export function showFromStart(node) {
  if (!isAtEnd) return;
  toEnd();
  if (node.getBoundingClientRect().top >= pane.getBoundingClientRect().top) return;
  isAtEnd = false;
  node.scrollIntoView({ block: "start" });
}

pane.onscroll = () => {
  const isNear = pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_END;
  isAtEnd = isNear || (isAtEnd && pane.scrollTop >= top);
  top = pane.scrollTop;
};
pane.onclick = (event) => {
  if (event.target.closest("summary, .to-edit")) isAtEnd = false;
};
const watcher = new ResizeObserver(() => isAtEnd && toEnd());
watcher.observe($("chat"));
watcher.observe(pane); // A message below it, or a longer draft, takes some of its room.
