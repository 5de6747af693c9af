// What stands under an answer: the files that the run wrote, and the sources that it used.

import { fetchFile } from "./api.js";
import { element, visible, worded } from "./parts.js";
import { guarded } from "./problems.js";

const SOURCES_IN_VIEW = 5;
const SIZE_UNITS = ["B", "kB", "MB", "GB"];

export function fileList(files) {
  if (files.length === 0) return null;
  const buttons = files.map((file) => {
    const node = element("button", "file", element("span", "", visible(file.name)), element("span", "quiet", sizeOf(file)));
    node.onclick = () => guarded(() => download(file));
    return node;
  });
  return element("section", "files", worded("h3", "files"), element("div", "buttons", ...buttons));
}

async function download({ name, url }) {
  const href = URL.createObjectURL(await fetchFile(url));
  Object.assign(element("a", ""), { href, download: name.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // The browser may still be asking where to save it.
}

function sizeOf({ size }) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), SIZE_UNITS.length - 1);
  return `${Number((size / 1000 ** power).toFixed(1))} ${SIZE_UNITS[power]}`;
}

export function sourceList(sources) {
  if (sources.length === 0) return null;
  const rows = sources.map(sourceRow);
  const rest = rows.splice(SOURCES_IN_VIEW);
  const summary = element("summary", "quiet", worded("span", "more"), ` (${rest.length})`);
  return element("section", "sources", worded("h3", "sources"), ...rows, rest.length > 0 && element("details", "", summary, ...rest));
}

function sourceRow({ file, url, page, title, text }) {
  const pageNumber = page && element("span", "", worded("span", "beforePage"), String(page), worded("span", "afterPage"));
  const labels = file ? [file, pageNumber, title] : [title || url, title && hostOf(url)];
  const summary = element("summary", "", ...labels.filter(Boolean).map((label) => element("span", "label", label)));
  const link = hostOf(url) && Object.assign(element("a", "", url), { href: url, target: "_blank", rel: "noreferrer" });
  const passage = text ? element("blockquote", "", text) : worded("p", "noPassage", "quiet");
  return element("details", "source", summary, link, passage);
}

// A tool may cite any text as an address, and only one on the web becomes a link.
function hostOf(url) {
  return /^https?:\/\//i.test(url) && URL.canParse(url) ? new URL(url).host : "";
}
