// Which signs in an answer are Markdown. A sign is markup only where it cannot belong to a figure, a path or a formula.
// cli/signs.py has the same rule for the terminal.

export const pattern = (flags, ...parts) => new RegExp(parts.join(""), flags);
const { raw } = String;

// Chinese has no spaces, so each of its characters is the edge of a word.
const CHINESE = raw`[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef“”‘’…—]`;
const CHINESE_STOP = "[，。、；：！？（）“”]";
const OPERAND = raw`(?:(?!${CHINESE})[\p{L}\p{N}_])`;
const TEXT = raw`(?:\x60[^\x60\n]*\x60|(?!\s\k<mark>)[^\x60\n]){1,2000}?`; // Code is passed over whole.

// Two stars are bold unless one pair could be a power, a mask or a wildcard.
const BOLD = pattern(
  "uy",
  raw`(?:(?<!${OPERAND}|[)\]}])|(?=..${CHINESE}))`, // not 2**10, but OA**系统**
  raw`(?<![*\\])(?<mark>\*\*)(?![\s*/\\)\]},;:，。、；：！？）])`, // not 138****5678, **/a or 张**，
  raw`(?<text>${TEXT})`,
  raw`(?<![\s*/\\(\[{（])\*\*(?!\*)`, // not a/** or f(**b)
  raw`(?:(?!${OPERAND})|(?<=(?![，、])(?:${CHINESE}|:)..))`, // not 3**4, but **系统**V2
);
const TWO_POWERS = /(?<=\p{L})\*\*\d[^*]*\*\*\d/uy; // 长**2+宽**2

// The other marks are common as signs, so they count only round whole words.
const ROUND_WORDS = pattern(
  "uy",
  raw`(?<=^|\s|${CHINESE_STOP}|(?:^|\s)[("])`, // not a*b or 长*宽
  raw`(?<mark>\*\*\*|\*|~~)(?=[\p{L}\p{N}"“《])`, // not *.txt or 3 * 4
  raw`(?<text>${TEXT})`,
  raw`(?<=[\p{L}\p{N}.!?:)"”》。！？：）])\k<mark>`, // not a/* or test_*
  raw`(?=[.,;:!?)"]*(?:\s|$)|${CHINESE_STOP})`, // not *2024*.log
);

// The emphasis that starts at this place in the text, if any does: its mark, and the text inside.
export function emphasisAt(text, place) {
  const matchOf = (rule) => Object.assign(rule, { lastIndex: place }).exec(text);
  if (matchOf(TWO_POWERS)) return undefined;
  return (matchOf(BOLD) ?? matchOf(ROUND_WORDS))?.groups;
}

// Chinese has no space after an address, and a path may have Chinese in it, as /wiki/北京 has.
const ADDRESS_END = pattern(
  "u",
  raw`[\s<>"\x60]`,
  raw`|(?![\0-\x7f·–])[\p{P}\p{S}]`, // 》, 」, ” or ，
  raw`|(?<=^(?:https?://)?[\w.-]+\.\w+(?::\d+)?)${CHINESE}`, // example.com了解
  raw`|(?<=\.[a-z]{2,5}|[,;!)\]'])${CHINESE}`, // a.html了解 or a,然后
  raw`|(?<!\[[^\]]*)\]`, // [https://example.com], but not ?a[0]=1
);

// The bare web address with which this text starts, if it starts with one.
export function addressAt(text) {
  if (!/^(https?:\/\/|www\.)/i.test(text)) return undefined;
  const end = text.search(ADDRESS_END);
  return end < 0 ? text : text.slice(0, end);
}

// Unicode keeps this character for a program's own use. After it, a sign no longer starts its line.
export const SHIELD = "\ufdd0";

const PARAGRAPH = /^.*\S.*(?:\n.*\S.*)*/gm;
const LEADING_SIGN = /^[ \t]*(?=[-+*>=_\d])(?!---+[ \t]*$)/gm;
const SIGN_IN_TEXT = pattern(
  "gm",
  raw`^[ \t]*(?:(?:[-*>]|\d+[.)]) +)*?(?=`, // after any real markers:
  raw`>\S|> +[-+$¥￥]?\d`, // >=5 or > 100
  raw`|[-+*] +[-+*/=] `, // * * * * * backup.sh
  raw`|(?:\d+[.)]|[*_=+][*_=+ ]*|--?)[ \t]*$)`, // 42. or ****** alone
);

// The text with a shield before each sign that would wrongly start a list, a quotation, a rule or a heading.
export function shielded(text) {
  const asWritten = (lines) => lines.replace(LEADING_SIGN, `$&${SHIELD}`);
  return text
    .replace(PARAGRAPH, (lines) => (/\p{L}/u.test(lines) ? lines : asWritten(lines)))
    .replace(SIGN_IN_TEXT, `$&${SHIELD}`);
}
