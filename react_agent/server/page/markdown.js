// An answer as Markdown. HTML in it stays text, and an image becomes a link, since loading one could leak a secret.

import { copyButton, element } from "./parts.js";

const ALLOWED = {
  ALLOWED_TAGS: "p br hr h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong del a table thead tbody tr th td".split(" "),
  ALLOWED_ATTR: ["href", "start", "align"],
  ADD_URI_SAFE_ATTR: ["start", "align"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
  RETURN_DOM_FRAGMENT: true,
};

// For marked, undefined means "this is not one", and false means "decide as usual".
marked.use({
  breaks: true,
  tokenizer: {
    html() {},
    tag() {},
    def() {}, // a source, as in "[1]: address", would vanish
    list: (source) => (/^\s*\d+[.)]\s*(\n|$)/.test(source) ? undefined : false), // "42." is an answer
    del: (source) => (source.startsWith("~~") ? false : undefined), // 10~20 is a range
    escape: (source) => (source.startsWith("\\.") ? undefined : false), // C:\me\.ssh
    url(source) {
      // Chinese has no space after an address.
      const [address] = /^https?:[^\s，。；：！？、（）]*/.exec(source) ?? [];
      return address ? marked.Tokenizer.prototype.url.call(this, address) : false;
    },
    emStrong(source, masked, before) {
      if (/[\w)]/.test(before)) return; // 2*3*4 is a product
      if (/^_|^\*[./]/.test(source)) return; // __init__.py and *.txt are files
      if (/[\p{L}/]/u.test(before) && !source.startsWith("**")) return; // 长*宽*高
      // Chinese has no space after **结论：**, and CommonMark wants one.
      const [raw, text] = /^\*\*(?!\s)([^*\n]+\p{P})(?<!\*)\*\*(?!\*)/u.exec(source) ?? [];
      return raw ? { type: "strong", raw, text, tokens: this.lexer.inlineTokens(text) } : false;
    },
  },
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    image(token) {
      return this.link({ ...token, tokens: [{ type: "text", text: token.text || token.href }] });
    },
  },
});

export function markdown(text) {
  let fragment;
  try {
    fragment = DOMPurify.sanitize(marked.parse(text), ALLOWED);
  } catch {
    return element("pre", "", text); // It nests too deep.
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
