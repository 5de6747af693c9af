// The pieces that the page is made of. Text only ever goes in through text nodes.

import { hasWord, word } from "./words.js";

// These hide or reorder text, which could disguise a call.
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

// Give a node these children. One that is in its place already is not moved, and so keeps the focus.
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let place = parent.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else parent.insertBefore(child, place);
  }
}

// crypto.randomUUID is missing when the page comes over plain HTTP from another machine.
export function randomName() {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}

export function worded(tag, name, className = "") {
  const node = element(tag, className, word(name));
  node.dataset.word = name;
  return node;
}

export function labelled(node, name) {
  node.dataset.label = name;
  node.ariaLabel = node.placeholder = word(name);
  return node;
}

export function button(name, onclick, className) {
  return Object.assign(worded("button", name, className), { type: "button", onclick });
}

// A button that has just appeared must not take a tap or a key that was meant for the one before it.
export function afterAMoment(node) {
  node.disabled = true;
  setTimeout(() => (node.disabled = false), 500);
  return node;
}

// Plain words, with the server's own message, which is for developers, folded below them.
export function explained(code, message, otherwise = "trouble") {
  const details = message && element("details", "quiet", worded("summary", "details"), element("p", "", message));
  return element("div", "explained", worded("p", hasWord(code) ? code : otherwise), details);
}

export function visible(text) {
  return text.replace(INVISIBLE, (mark) => `\\u${mark.codePointAt(0).toString(16).padStart(4, "0")}`);
}

export function copyButton(text) {
  const node = button("copy", copy, "copy");
  const say = (name) => (node.textContent = word((node.dataset.word = name)));
  function copy() {
    // navigator.clipboard is missing when the page comes over plain HTTP from another machine.
    document.oncopy = (event) => (event.clipboardData.setData("text/plain", text), false);
    if (document.execCommand("copy")) say("copied");
    document.oncopy = null;
    setTimeout(say, 2000, "copy");
  }
  return node;
}
