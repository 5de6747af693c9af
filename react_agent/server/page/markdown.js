// An answer as Markdown. HTML in it stays text, and an image becomes a link, since loading one could leak a secret.

import { putFormulas, withoutFormulas } from "./formulas.js";
import { copyButton, element } from "./parts.js";
import { SHIELD, addressAt, emphasisAt, shielded } from "./signs.js";

const ALLOWED = {
  ALLOWED_TAGS: "p br hr h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong del a span div table thead tbody tr th td".split(" "),
  ALLOWED_ATTR: ["href", "class", "align"],
  ADD_URI_SAFE_ATTR: ["align"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
  RETURN_DOM_FRAGMENT: true,
};

const SHORT_CELL = 20; // Latin letters, of which a Chinese character is as wide as two
const STYLES = { "*": ["em"], "**": ["strong"], "***": ["em", "strong"], "~~": ["del"] };
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const cellsIn = (row) => row.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/).length;
const markerOf = (item) => /\S+/.exec(item.raw)[0];

const emphasis = {
  name: "emphasis",
  level: "inline",
  tokenizer(source, earlier) {
    if (!/^[*~]/.test(source)) return undefined;
    const before = earlier.at(-1)?.raw.slice(-2) ?? "";
    const found = emphasisAt(before + source, before.length);
    if (!found) return undefined;
    const { mark, text } = found;
    return { type: "emphasis", raw: mark + text + mark, mark, tokens: this.lexer.inlineTokens(text) };
  },
  renderer({ mark, tokens }) {
    return STYLES[mark].reduce((html, tag) => `<${tag}>${html}</${tag}>`, this.parser.parseInline(tokens));
  },
};

// For marked, undefined means "this is not one", and false means "decide as usual".
marked.use({
  breaks: true,
  extensions: [emphasis],
  tokenizer: {
    html() {},
    tag() {},
    def() {}, // a source, as in "[1]: address", would vanish
    lheading() {}, // a line of = or - under a figure
    escape() {}, // a backslash is more often a path's or a formula's
    emStrong() {},
    del() {},
    br: (source) => (source.startsWith("\\") ? undefined : false), // C:\logs\ at the end of a line
    link: (source) => (/^!?\[[^\]]*\]\((https?|mailto):/i.test(source) ? false : undefined), // handlers[0](event)
    table(source) {
      // A row with more cells than the header, as when one holds |x|, would lose the last.
      const table = marked.Tokenizer.prototype.table.call(this, source);
      return table?.raw.split("\n").every((row) => cellsIn(row) <= table.header.length) ? table : undefined;
    },
    url(source) {
      const address = addressAt(source);
      return address ? marked.Tokenizer.prototype.url.call(this, address) : false;
    },
  },
  renderer: {
    text: (token) => (token.tokens ? false : escaped(token.raw)), // &copy; is not an entity
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    image(token) {
      return this.link({ ...token, tokens: [{ type: "text", raw: token.text || token.href }] });
    },
    list({ items }) {
      // The browser draws bullets, and counts from 1. Any other marker, such as "2025." or "+", is shown as written.
      if (items.every((item, index) => ["-", "*", `${index + 1}.`].includes(markerOf(item)))) return false;
      const rows = items.map((item) => `<li><span>${markerOf(item)} </span><div>${this.parser.parse(item.tokens)}</div></li>`);
      return `<ol class="as-written">${rows.join("")}</ol>`;
    },
  },
});

export function markdown(answer) {
  const { text, formulas } = withoutFormulas(answer);
  let fragment;
  try {
    fragment = DOMPurify.sanitize(marked.parse(shielded(text)).replaceAll(SHIELD, ""), ALLOWED);
  } catch {
    return element("pre", "", answer); // It nests too deep.
  }
  putFormulas(fragment, formulas);
  // Chinese can break after any character, so a narrow screen would squeeze each column to nothing.
  for (const cell of fragment.querySelectorAll("th, td")) {
    const width = cell.textContent.replace(/[\u2e80-\uffef]/g, "xx").length;
    cell.className = width <= SHORT_CELL ? "short" : "long";
  }
  for (const link of fragment.querySelectorAll("a[href]")) {
    Object.assign(link, { target: "_blank", rel: "noreferrer", title: link.href });
  }
  for (const code of fragment.querySelectorAll("pre")) {
    const frame = element("div", "code", copyButton(code.textContent.replace(/\n$/, "")));
    code.replaceWith(frame);
    frame.append(code);
  }
  return fragment;
}
