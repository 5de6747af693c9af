"""Awkward tables, each with its right sum or its two fair readings. They are model-labelled."""

import re
import zipfile

import pytest
import xlsxwriter

from tests.helpers.tables import ask, book, write_table

SUM = "SELECT sum(amount) FROM t"
ITEMS = "item,amount / a,100 / b,200 / "
SUMS = {
    "arithmetic alone": (ITEMS + "c,300", "600"),
    "long names": ("item,amount,note / a,1,ok / Taxi to the airport,2, / 差旅：北京,4,", "7"),
    "a product's name": (ITEMS + "Total Care Shampoo,500 / c,10", "810"),
    "departments": ("item,amount / 综合计划部,100 / 会计,200 / 设计,300 / 总经办,700", "1300"),
    "a man called Max": (ITEMS + "Max,200", "500"),
    "no label": (ITEMS + ",300", "300"),
    "no label and no sum": (ITEMS + ",50", "350"),
    "statistics": (ITEMS + "c,600 / Total,900 / Average,300 / Max,600 / Count,3", "900"),
    "an invoice": (ITEMS + "Subtotal,300 / Tax,39 / Total,339", "339"),
    "on top": ("item,amount / 合计,700 / a,100 / b,200 / c,400", "700"),
    "rounded": ("item,amount / a,1.23 / b,2.34 / c,3.45 / 合计（万元）,7.03", "7.02"),
    "pages": (ITEMS + "本页小计,300 / item,amount / c,5 / d,6 / 本页小计,11 / 累计,311", "311"),
    "groups": ("k,item,amount / N,a,100 / E,b,50 / E,c,70 / E Total,,120", "220"),
    "missing keys": ("k,item,amount / N,a,7 / N,b,1 / N,c,2 / N,,3 / N,,50 / N,,9 / S,d,5", "77"),
    "unlabelled groups": ("k,item,amount / N,a,1 / N,b,2 / N,,3 / S,c,4 / S,d,5 / S,,9", "12"),
    "months and a quarter": ("m,amount / 1月,1 / 2月,2 / 3月,3 / 一季度,6 / 4月,7", "13"),
    "only quarters": ("q,amount / Q1,300 / Q2,100 / Q3,200 / Q4,600", "1200"),
    "an outline": ("k,item,amount / N,a,100 / ,b,200 / ,c,300 / S,d,5", "605"),
    "a word": (ITEMS + 'c,"1,250.50" / d,TBD', "1550.5"),
    "signs": ("item,amount / a,100- / b,(20) / c,−3 / d,１２０ / e,+4", "1"),
    "ten thousands": ("item,amount / a,1.2万 / b,300 / c,0.5万元", "17300"),
    "a form above": ("Invoice,123 / Terms,30 /  / item,amount / a,5 / b,6", "11"),
    "a table below": (ITEMS + "Total,300 / dept,cost / x,10 / y,20", "300"),
    "a label above, in a list": ("amount / 100 / 200 / Total / 300", "300"),
    "labels above subtotals": ("amount / 1 / 2 / 小计 / 3 / 4 / 5 / 小计 / 9 / 合计： / 12", "12"),
    "labels above statistics": ("amount / 1 / 5 / Total / 6 / Average / 3 / Max / 5", "6"),
    "a label above, set apart": (book("amount / 100 / 200 /  / 合计 /  / 300"), "300"),
    "a label above, on top": ("amount / Total / 700 / 100 / 200 / 400", "700"),
    "a label above, one row": (ITEMS + "Subtotal, / ,300 / c,5 / Subtotal, / ,5", "305"),
    "a label among the amounts": ("amount,item / 100,a / 200,b / Total, / 300,", "300"),
    "a label above, with keys": ("k,j,amount / N,a,1 / N,b,2 / N,合计, / N,,3 / S,c,4", "7"),
    "a total with no amount": (ITEMS + "Total, / c,310 / d,5", "615"),
    "a word above a sum": ("amount / 100 / 200 / TBD / 300", "600"),
    "a formula": (book(ITEMS + "Everything,=SUM(B2:B3)"), "300"),
    "bold": (book(ITEMS + "Company,300", bold=["A4"]), "300"),
    "true fractions": (book("item,amount / a,1.234 / b,2.345"), "3.579"),
    "side by side": (book("k,n,,dept,amount / a,1,,x,10 / b,2,,y,20 / Total,3,,z,40"), "70"),
    "past a defined table": (book(ITEMS + "c,4", tables=[("Sales", "A1:B3")]), "304"),
}


@pytest.fixture(scope="module")
def sums(tmp_path_factory):
    """One query reads all the tables, which saves a process for each."""
    folder = tmp_path_factory.mktemp("tables")
    selects = []
    for number, (table, _) in enumerate(SUMS.values()):
        (folder / str(number)).mkdir()
        name = f"{number}/{write_table(folder / str(number), table)}"
        selects.append(f"(SELECT sum(amount) FROM '{name}') AS s{number}")
    text = ask(folder, "0/a.csv", f"SELECT {', '.join(selects)}")
    assert not text.startswith("Error"), text
    return dict(zip(SUMS, text.splitlines()[1].split(" | "), strict=True))


@pytest.mark.parametrize("case", SUMS)
def test_a_row_is_left_out_only_on_proof(sums, case):
    assert sums[case] == SUMS[case][1]


@pytest.mark.parametrize(
    ("table", "sql", "results"),
    [
        (ITEMS + "Total,350", SUM, ["650", "300"]),
        ("amount / 100 / 200 / 合计 / 350", SUM, ["650", "300"]),
        ("Total / 100 / 200 / Total / 350", "SELECT sum(Total) FROM t", ["650", "300"]),
        (ITEMS + "Total, / ,900", SUM, ["1200", "300"]),
        (ITEMS + "Total, / USD,300", SUM, ["600", "300"]),
        ("item,amount / a,1.250 / b,5", SUM, ["6.25", "1255"]),
        ("d,amount / 01/02/2026,1 / 03/04/2026,2", "SELECT max(month(d)) FROM t", ["4", "3"]),
        ("name,1,2,3 / a,8,8,4 / b,8,0,8", "SELECT sum(#4) FROM t", ["15", "12"]),
        (ITEMS + " / Budget / item,amount / a,1 / b,2", SUM, ["300", "303"]),
        ("k,item,amount / N,a,1 / ,b,2 / S,d,4", SUM + " WHERE k = 'N'", ["1", "3"]),
        (ITEMS + "c,about 400", SUM, ["300"]),
    ],
)
def test_two_readings_are_offered_and_each_can_be_chosen(tmp_path, table, sql, results):
    name = write_table(tmp_path, table)
    offered = re.findall(r'assume="(.*)" gives: (.*)', ask(tmp_path, name, sql))
    assert [result for _, result in offered] == results
    words, result = offered[-1]
    assert ask(tmp_path, name, sql, words).splitlines()[1] == result


@pytest.mark.parametrize(
    ("table", "sql", "result"),
    [
        ("item,amount / a,1.250 / b,5 / Total,9", SUM + " WHERE item = 'b'", "5"),
        (ITEMS + "c,1 / Average,100.33", SUM + " WHERE item = 'Average'", "100.33"),
        ("m,amount / 2025.1,1 / 2025.10,4", "SELECT count(DISTINCT m) FROM t", "2"),
        (book("m,amount / '3.10,1 / '3.20,2"), "SELECT m FROM t", "3.10"),
        (book("item,amount / a,'900.00 / b,'1200.50"), "SELECT max(amount) FROM t", "1200.5"),
        ("id,amount / 1001,1 / 1002,2 / A1003,4", SUM + " WHERE id = 'A1003'", "4"),
    ],
)
def test_a_doubt_that_does_not_touch_the_result_is_not_raised(tmp_path, table, sql, result):
    assert ask(tmp_path, write_table(tmp_path, table), sql).splitlines()[1] == result


def test_a_merged_number_counts_once_and_belongs_to_each_row(tmp_path):
    rows = "o,qty,amount / 1001,1,2000 / ,2 / ,4 / 1002,2,2000 / ,16 / 1003,32,500"
    name = write_table(tmp_path, book(rows, merged=["A2:A4", "C2:C4", "A5:A6", "C5:C6"]))
    sql = """SELECT sum(amount), avg(amount), sum(qty) FILTER (o = 1001),
        sum(amount) FILTER (qty = 2), count(*) FILTER (amount = 2000), sum(qty * amount) FROM t"""
    assert ask(tmp_path, name, sql).splitlines()[1] == "4500 | 1500 | 7 | 4000 | 5 | 66000"
    assert 'once" gives: 4500' in ask(tmp_path, name, "SELECT sum(amount) FROM (FROM t)")


def test_a_formula_with_no_saved_result_is_never_zero(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([["q", "p", "amount"], [2, 3, "=A2*B2"], [4, 5, "=A3*B3"]]):
            sheet.write_row(number, 0, row)
    assert "formulas with no saved result: '=A2*B2'" in ask(tmp_path, "a.xlsx", SUM)
    assert ask(tmp_path, "a.xlsx", "SELECT sum(q * p) s FROM t") == "s\n26"


def test_each_table_on_a_sheet_has_a_name(tmp_path):
    name = write_table(tmp_path, book(ITEMS + " / Budget / item,amount / a,1 / b,2"))
    assert "a.xlsx#Sheet:Budget (item, amount)" in ask(tmp_path, name, "SELECT 1")
    sql = "SELECT sum(t.amount - b.amount) s FROM t JOIN 'a.xlsx#Budget' b USING (item)"
    assert ask(tmp_path, "a.xlsx#Sheet:1", sql) == "s\n297"


def test_an_opendocument_sheet_with_a_merged_number(tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def words(text):
        return f'<table:table-cell office:value-type="string" office:string-value="{text}"/>'

    number = 'office:value-type="float" office:value="70"'
    merged = f'<table:table-cell {number} table:number-rows-spanned="2"/>'
    rows = row(words("item"), words("amount")) + row(words("a"), merged)
    rows += row(words("b"), "<table:covered-table-cell/>")
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    sql = "SELECT sum(amount), count(*) FILTER (amount = 70) FROM t"
    assert ask(tmp_path, "a.ods", sql).splitlines()[1] == "70 | 2"


def test_a_sheet_that_would_exhaust_memory_is_called_too_large(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 2)
    assert "too large" in ask(tmp_path, "a.xlsx", "FROM t")


def test_a_total_and_the_label_above_it_are_both_left_out_and_named(tmp_path):
    name = write_table(tmp_path, "amount / 100 / 200 / Total / 300")
    text = ask(tmp_path, name, "SELECT count(*), sum(amount) FROM t")
    assert text.splitlines()[1] == "2 | 300"
    assert "4 (Total)" in text
    assert "5 (300)" in text


def test_a_small_workbook_that_repeats_a_long_text_past_the_limit_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet().write_column(0, 0, ["note", *["a" * 32_000] * 32_000])
    text = ask(tmp_path, "a.xlsx", "SELECT count(*) FROM t")
    assert "over the limit of 1,000,000,000 bytes" in text
