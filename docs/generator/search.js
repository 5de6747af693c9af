// Splits a query as chinese.py splits a page: 运行日志 becomes 运行, 行日 and 日志.
var splitQuery = (query) => {
  const han = /[\u4e00-\u9fff]+/g;
  const terms = query.replace(han, " ").match(/[\p{Letter}\p{Number}_]+/gu) ?? [];
  for (const phrase of query.match(han) ?? []) {
    const pairs = Math.max(phrase.length - 1, 1);
    for (let start = 0; start < pairs; start++) terms.push(phrase.slice(start, start + 2));
  }
  return terms;
};

// Sphinx lets a page lack the terms of two characters, and every Chinese term is that short.
const findPages = Search.performTermsSearch;
Search.performTermsSearch = (terms, excluded) => {
  const hasTerm = (page, term) =>
    findPages(new Set([term]), excluded).some(([found]) => found === page);
  return findPages(terms, excluded).filter(([page]) =>
    [...terms].every((term) => hasTerm(page, term)),
  );
};
