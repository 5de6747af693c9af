// TeX formulas in an answer. They are taken out before Markdown can damage them, and drawn after it.

import { element } from "./parts.js";
import { pattern } from "./signs.js";

const { raw } = String;
const MARK = "\ufdd1"; // Unicode keeps this character for a program's own use.
const PLACEHOLDER = new RegExp(`${MARK}f(\\d+)${MARK}`);

const FORMULA = pattern(
  "gm",
  // Code and addresses are matched first, so that no formula is found in them.
  raw`^[ \t>]*(?<fence>\x60{3,}|~{3,})[^\x60\n]*$[^]*?(?:^[ \t>]*\k<fence>|(?![^]))`,
  raw`|(?<!\x60)(?<ticks>\x60+)[^\x60\n].{0,2000}?\k<ticks>`,
  raw`|https?://[!-~]+`,
  raw`|(?<![\\$])\$\$(?<dollars>(?:\\[^]|[^\\$]){1,5000})\$\$`, // $$x$$
  raw`|(?<![\\\w])\\\[(?<brackets>(?:\\[^[\]]|[^\\]){1,5000}?)\\\]`, // \[x\], not C:\logs\[a\]
  raw`|(?<!\\)\\\((?<parentheses>(?:\\[^()]|[^\\]){1,2000}?)\\\)`, // \(x\)
  raw`|(?<![\\\w$])\$(?<tight>(?!\s)(?:\\.|[^\\$\n\x60]){1,2000})`, // $x$, not US$5
  raw`(?<![\s(（/,:，、])\$(?![\w{$\\])`, // not $5 and $10, or $HOME/$USER
  raw`(?!(?<==\$)\()`, // not a=$(date); b=$(pwd)
  raw`|(?<![\\\w$]|\d )\$ (?<spaced>(?:\\.|[^\\$\n\x60]){1,2000}) \$(?! ?\d|[\w{$])`, // $ x^2 $, not $ 5 or $ 10
);
const TEX_SIGN = /[\\^_=]/;
const PROSE = pattern(
  "i",
  raw`[\w,;.] +[a-z]{2,}\b|\b[a-z]{2,}[,;]? +\w|^ *[a-z]{2,} +$`, // $5 or 6$, but not $a + bx$
  raw`|[\u2e80-\u9fff\uff00-\uffef]`, // $5和6$
);
const TEX_COMMAND = /\\[a-z]/i;
const ENDS_IN_A_VALUE = /[\p{L}\p{N})\]}|!%'°=]\s*$/u; // not $5 or ~$ 6
const CITATION = /^[\p{L}\p{N}][\p{L}\p{N}, ]*$/u; // \[1\] is how Markdown escapes [1]

// Prices, shell variables and escaped brackets can stand between the same signs as a formula.
function isFormula({ brackets, parentheses, tight, spaced }, tex) {
  if (parentheses || TEX_COMMAND.test(tex)) return true;
  const beginsLikeAPrice = /^\d/.test(tight ?? spaced ?? "");
  if (beginsLikeAPrice && (PROSE.test(tex) || !ENDS_IN_A_VALUE.test(tex))) return false;
  if (TEX_SIGN.test(tex)) return true;
  if (brackets) return !CITATION.test(tex);
  if (spaced && !/[a-z]/i.test(tex)) return false; // an empty cell, as in | $ | $ |
  return tex.trim() !== "" && !PROSE.test(tex);
}

// The text with a placeholder for each formula, and the formulas.
export function withoutFormulas(answer) {
  const formulas = [];
  const whole = answer.replaceAll(MARK, "\ufffd");
  let text = "";
  let copied = 0;
  for (let found = FORMULA.exec(whole); found; found = FORMULA.exec(whole)) {
    const { dollars, brackets, parentheses, tight, spaced } = found.groups;
    const display = dollars ?? brackets;
    const tex = display ?? parentheses ?? tight ?? spaced;
    if (tex === undefined) continue; // It is code or an address.
    if (isFormula(found.groups, tex)) {
      text += `${whole.slice(copied, found.index)}${MARK}f${formulas.length}${MARK}`;
      copied = FORMULA.lastIndex;
      formulas.push({ source: found[0], tex, displayMode: display !== undefined });
    } else {
      FORMULA.lastIndex = found.index + 1; // Its last sign may begin a real one.
    }
  }
  return { text: text + whole.slice(copied), formulas };
}

// Put the formulas in the places that were kept for them.
export function putFormulas(fragment, formulas) {
  if (formulas.length === 0) return;
  const walker = document.createTreeWalker(fragment, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const node of texts) {
    const isCode = node.parentElement?.closest("code"); // A block that is only indented is found late.
    const shown = (formula) => (isCode ? formula.source : formulaNode(formula));
    const pieces = node.data.split(PLACEHOLDER);
    node.replaceWith(...pieces.map((piece, at) => (at % 2 === 1 ? shown(formulas[piece]) : piece)));
  }
}

// It shows its source until the library has loaded, and for good if that cannot read it.
function formulaNode(formula) {
  const node = element("span", formula.displayMode ? "formula display" : "formula", formula.source);
  node.dataset.source = formula.source;
  if (window.temml) draw(node, formula);
  else loadLibrary().then(() => draw(node, formula), () => {});
  return node;
}

function draw(node, { tex, displayMode }) {
  const isQuoted = /\n[ \t]*>[ \t]*$/.test(tex); // Each of its lines begins with a quotation's ">".
  const unquoted = isQuoted ? tex.replace(/^[ \t]*>/gm, "") : tex;
  const drawn = element("span", "");
  // A long formula in a line of text wraps after its operators.
  const options = { displayMode, wrap: "tex", throwOnError: true, maxSize: [20, 200] };
  try {
    // In TeX a bare % would hide the rest of the line, and in an answer it means per cent.
    temml.render(unquoted.replace(/(?<!\\)%/g, "\\%"), drawn, options);
  } catch {
    return;
  }
  // With \label{question}, a formula could pass for a part of the page.
  for (const named of drawn.querySelectorAll("[id]")) named.removeAttribute("id");
  node.replaceChildren(...drawn.childNodes);
}

let loading = null;

function loadLibrary() {
  loading ??= new Promise((onload, onerror) => {
    const styles = Object.assign(element("link", ""), { rel: "stylesheet", href: "page/vendor/Temml-Local.css" });
    const script = Object.assign(element("script", ""), { src: "page/vendor/temml.min.js", onload, onerror });
    document.head.append(styles, script);
  }).catch((error) => {
    loading = null; // The next formula tries again.
    throw error;
  });
  return loading;
}
