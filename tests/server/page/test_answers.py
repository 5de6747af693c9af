"""How an answer is shown: Markdown, formulas, sources and files."""

from urllib.parse import quote

from playwright.sync_api import expect

from react_agent import Source, ToolContext
from react_agent.tools import read_file, write_to_file
from tests.helpers.common import action, answer
from tests.helpers.markdown_cases import AS_WRITTEN, BOLD, without_marks
from tests.server.page.browsing import MARKUP, PHONE, answers, ask, log_in


def test_markdown_is_rendered_and_copied_and_nothing_in_it_runs_or_loads(visit):
    text = (
        "| a | b |\n|---|--:|\n| 1 | 2 |\n\n"
        "- 2*3*4\n- 10~20 or 30~40\n- **结论：**好\n\n[1]: kept\n\n"
        "```py\nprint('<i>')\n```\n\n"
        f"![chart]({{url}}) [run](javascript:window.ran=3) [here](runs) <code>{MARKUP}"
    )
    page = visit(lambda body: answer(text), permissions=["clipboard-read"])
    text = text.format(url=(url := f"{visit.model.url}/chart.png"))
    ask(page, "Show me")
    answers(page).to_contain_text(MARKUP)
    answers(page).to_contain_text("[1]: kept")
    expect(page.locator(".answer td[align=right]")).to_have_text("2")
    expect(page.locator(".answer li")).to_have_text(["2*3*4", "10~20 or 30~40", "结论：好"])
    assert page.locator(".answer [href]").evaluate_all("all => all.map(link => link.href)") == [url]
    assert page.locator(".answer :is(img, script, b)").count() == 0
    assert page.evaluate("window.ran") is None
    for place, copied in ((".code .copy", "print('<i>')"), (".facts .copy", text)):
        page.locator(place).click()
        assert page.evaluate("navigator.clipboard.readText()") == copied


def test_paths_products_and_addresses_are_shown_as_written(visit):
    text = (
        r"C:\me\.ssh __init__.py *.py or *.txt /a/*/b/*.c 长*宽*高 见https://a.test/x，然后继续。"
    )
    page = visit(lambda body: answer(f"{text} *so*"))
    ask(page, "Show me")
    answers(page).to_contain_text(f"{text} so")
    expect(page.locator(".answer a")).to_have_text("https://a.test/x")


def rendered(page, texts):
    """For each text, what the page shows of it, and the parts of that which are bold.

    A formula counts as the text that it is drawn from.
    """
    script = """async (texts) => {
        const { markdown } = await import(new URL("page/markdown.js", document.baseURI));
        const place = document.body.appendChild(document.createElement("div"));
        place.className = "answer";
        return texts.map((text) => {
            place.replaceChildren(markdown(text));
            for (const each of place.querySelectorAll(".formula")) {
                each.replaceWith(each.dataset.source);
            }
            const bold = [...place.querySelectorAll("strong")];
            return [place.innerText, bold.map((each) => each.textContent)];
        });
    }"""
    return dict(zip(texts, page.evaluate(script, texts), strict=True))


def test_every_character_of_a_figure_a_path_or_a_formula_stays(visit):
    shown = rendered(visit([]), AS_WRITTEN)
    assert {
        text: words for text, (words, _) in shown.items() if words.split() != text.split()
    } == {}


def test_bold_works_beside_chinese_and_beside_other_stars(visit):
    shown = rendered(visit([]), list(BOLD))
    for text, parts in BOLD.items():
        words, bold = shown[text]
        assert bold == parts
        assert words == without_marks(text, parts)


def test_markup_stays_text_live_and_after_a_reload(visit):
    def fetch(url: str) -> str:
        """Fetch."""
        return MARKUP

    page = visit(
        [action("fetch", url=MARKUP).replace("I need a tool.", MARKUP), answer(MARKUP)], [fetch]
    )
    ask(page, MARKUP)
    for _ in ("live", "past"):
        answers(page).to_have_text(MARKUP)
        for place in (".query", ".result pre", ".thought div >> nth=0", "#chats .title"):
            expect(page.locator(place)).to_have_text(MARKUP)
        assert page.locator("#bold, body script, [onerror]").count() == 0
        page.reload()


def found_in(page, texts, selector, attribute):
    """For each text, an attribute of each part of it that the selector finds."""
    script = """async ([texts, selector, attribute]) => {
        const { markdown } = await import(new URL("page/markdown.js", document.baseURI));
        const parts = (text) => [...markdown(text).querySelectorAll(selector)];
        return texts.map((text) => parts(text).map((part) => part.getAttribute(attribute)));
    }"""
    return dict(zip(texts, page.evaluate(script, [list(texts), selector, attribute]), strict=True))


def test_an_address_ends_where_the_sentence_goes_on(visit):
    url = "https://example.com/y"
    links = {f"《{url}{mark}然后": [url] for mark in '》」』】〉〕）］｝”’，。、；：！？…—～｜,;"'}
    links |= {
        f"({url})然后 [{url}]然后 **{url}**。{url}.": [url] * 4,
        "访问https://example.com了解": ["https://example.com"],
        f"见{url}.html了解": [f"{url}.html"],
        "《见 www.example.com》": ["http://www.example.com"],
        f"「{url}/北京_(a)?b=京&$c=$d」": [quote(f"{url}/北京_(a)?b=京&$c=$d", safe=":/()?=&$")],
    }
    assert found_in(visit([]), links, "a", "href") == links


FORMULAS = [
    "$x$",
    "$a_1 * b_1 * c$",
    "$a + bx + c$",
    "$|x|$",
    "$2^{10}$",
    "$5$",
    "$2x + 3y = 10$",
    "$3+4=$",
    r"$2 \text{ and more}$",
    "$速度 = 路程 / 时间$",
    "$ x^2 $",
    r"$面积 = 长 \times 宽$",
    r"\(x_1\)",
    r"\( \frac{a}{b} \)",
    r"\[a_i\]",
    "$$E = mc^2$$",
    "$$\na\n- b\n\n* c\n$$",
    "\\[\n\\begin{aligned}a &= 1 \\\\[2pt]\nb &= 2\\end{aligned}\n\\]",
]
NO_FORMULAS = [
    "$5 and $10",
    "$5-$10, US$5/HK$40, 5$ or 6$",
    "原价$5，现价$3。单位是$。",
    "From $5 to 10$.",
    "Pay $5 per user_id in US$",
    "单价 $5，数量 n=3，合计 15$。",
    "A: $5; B: ~$ 10",
    "**$5** or **$**10",
    "a=$(date +%s); b=$(pwd)",
    "$ 5 or $ 10",
    "| a | b |\n|---|---|\n|$5|$10|\n| $ | $ |",
    "$HOME/$USER, $A_B:$C, ${a}${b}",
    "Rated $$ or $$$",
    r"As in \[1\], C:\logs\[a_1\] costs \$x\$",
    "`$x$` and `$a` or `b$`\n\n```sh\necho $a_1$\n```\n\n    $x^2$",
]


def test_formulas_are_told_from_prices_and_code(visit):
    expected = {text: [] for text in NO_FORMULAS}
    for formula in FORMULAS:
        expected[f"原价$8得到{formula}，共$5。"] = [formula]
        expected[f"1. It is **{formula}**, for $5 or $10."] = [formula]
    assert found_in(visit([]), expected, ".formula", "data-source") == expected


def test_a_formula_is_drawn_by_a_library_that_loads_only_then(visit):
    text = r"$\frac{a}{b}$ \(50% + 1\) $\nosuch{x}$ $$\label{question}\href{https://a.test}{x}$$"
    page = visit([answer("$5 and $10"), answer(f"{text} $$x\\label{{question}}$$")])
    blocked = []
    page.on(
        "console", lambda message: "Security Policy" in message.text and blocked.append(message)
    )
    ask(page, "Prices?")
    answers(page).to_have_text("$5 and $10")
    assert page.evaluate("window.temml") is None
    ask(page, "Formulas?")
    expect(page.locator("[data-status=answered] math")).to_have_text(["ab", "50%+1", "x"])
    expect(page.locator("mfrac")).to_be_visible()
    expect(page.locator(".formula").nth(2)).to_have_text(r"$\nosuch{x}$")
    assert (page.locator(".answer :is([id], [href])").count(), blocked) == (0, [])


def test_all_of_a_long_formula_can_be_read_on_a_phone(visit):
    terms = "+".join(f"a_{{{number}}}" for number in range(20))
    page = visit([answer(rf"和为 ${terms}=S$，即 $\sqrt{{{terms}}}$ 的平方。")], **PHONE)
    ask(page, "求和")
    wrapped, unbreakable = (
        page.locator("[data-status=answered] .formula").nth(at) for at in (0, 1)
    )
    expect(wrapped.locator("mi").last).to_be_in_viewport(ratio=1)
    assert unbreakable.evaluate("node => (node.scrollLeft = 100, node.scrollLeft)")
    assert page.evaluate("scroller.scrollWidth") == 390


def test_a_wide_chinese_table_scrolls_on_a_phone(visit):
    cells = [
        "华东地区销售部",
        "张三丰",
        "二零二七年一月",
        "已经完成审批",
        "一万二千元",
        "备注" * 20,
    ]
    table = f"{'|列名' * 6}|\n{'|---' * 6}|\n|{'|'.join(cells)}|"
    page = visit([answer(f"如下：\n\n{table}")], **PHONE)
    ask(page, "列表")
    answers(page).to_contain_text("张三丰")
    count_lines = """cells => cells.map((cell) => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    })"""
    *short, long = page.locator("td").evaluate_all(count_lines)
    assert short == [1] * 5 and long <= 5
    assert page.locator("table").evaluate("table => (table.scrollLeft = 100, table.scrollLeft)")
    assert page.evaluate("scroller.scrollWidth") == 390


def test_sources_stand_under_the_answer_and_open_to_their_passages(visit, tmp_path):
    def look(context: ToolContext) -> str:
        """Look."""
        context.cite(Source(file="rules.pdf", page=3, title="Leave", text=MARKUP))
        context.cite(Source(url="https://a.test/x", title="News", text="It rains."))
        context.cite(Source(url="javascript:window.ran=1"))
        for number in range(4):
            context.cite(Source(file=f"{number}.txt", text="More."))
        return "Found."

    (tmp_path / "制度.txt").write_text("年假十天。")
    script = [action("read_file", filename="制度.txt"), action("look"), answer("Ten days.")]
    page = visit(script, [read_file, look])
    ask(page, "How much leave?")
    sources = page.locator(".source")
    for _ in ("live", "past"):
        expect(sources).to_have_count(8)
        expect(sources.nth(1).locator(".label")).to_have_text(["rules.pdf", "page 3", "Leave"])
        for number, passage in enumerate(["年假十天。", MARKUP, "It rains."]):
            expect(sources.nth(number).get_by_text(passage)).to_be_hidden()
            sources.nth(number).locator("summary").click()
            expect(sources.nth(number).get_by_text(passage)).to_be_visible()
        expect(sources.locator("a")).to_have_attribute("href", "https://a.test/x")
        page.get_by_text("Show more (3)").click()
        expect(sources.last).to_be_visible()
        page.reload()


def test_only_a_saved_file_is_downloaded_with_the_token_until_it_changes(visit, tmp_path):
    (tmp_path / "notes.txt").write_text("Only read.")
    script = [
        action("read_file", filename="notes.txt"),
        action("write_to_file", filename="出差/报告.html", content=MARKUP),
        answer("Saved, from [the notes](notes.txt)."),
    ]
    page = visit(script, [read_file, write_to_file], token="secret")
    log_in(page, "secret")
    ask(page, "Write it")
    for _ in ("live", "past"):
        expect(page.locator(".file > :first-child")).to_have_text(["出差/报告.html"])
        expect(page.locator(".run a")).to_have_count(0)
        page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="出差/报告.html").click()
    assert download.value.suggested_filename == "报告.html"
    assert download.value.path().read_text() == MARKUP
    (tmp_path / "出差" / "报告.html").write_text("Someone else's")
    page.get_by_role("button", name="出差/报告.html").click()
    expect(page.locator("#problem")).to_contain_text("changed or removed")
