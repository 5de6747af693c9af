import datetime

import pytest

from react_agent import Limits
from tests.helpers.documents import observe, run_tool, write_workbook

CLEAN = "地区,金额,备注\n华东,1200.5,a\n华北,300,b\n华东,-0.25,c\n"
SUM = "SELECT sum(金额) AS total, count(*) AS n FROM t"


def query(folder, text, sql, encoding="utf-8", **options):
    (folder / "a.csv").write_bytes(text.encode(encoding))
    return observe(folder, "query_table", filename="a.csv", sql=sql, **options)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "gbk"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"), "utf-8-sig"),
        (
            f"销售表,,\n导出时间:,2026-01-01,\n,,\n{CLEAN}\n,,\n合计,1500.25,\n制表人：张三\n",
            "utf-8",
        ),
        (
            '地区, 金额 ,备注\n华东,"¥1,200.50","a\nb"\n'
            '地区,金额,备注\n华北, ¥300\n华东,(¥0.25),"c" d\n',
            "utf-8",
        ),
        (",地区,金额\n0,华东,1200.5\n1,华北,300\n2,华东,-0.25\n", "utf-8"),
        ("金额\n1200.5\n300\n-0.25\n", "utf-8"),
    ],
    ids=["gbk", "unicode text", "european", "report", "untidy", "pandas", "one column"],
)
def test_a_table_adds_up_the_same_however_it_was_saved(tmp_path, text, encoding):
    assert query(tmp_path, text, SUM, encoding).splitlines()[:2] == ["total | n", "1500.25 | 3"]


def test_each_column_gets_the_type_that_all_its_cells_have(tmp_path):
    text = (
        "id,day,share,paid,note\n"
        "007,2026/1/5,12.5%,-,1\n"
        "012,2026年2月6日,50%,0.1,2\n"
        "013,,,0.2,待定\n"
    )
    assert query(
        tmp_path, text, "SELECT min(id), max(month(day)), sum(share), sum(paid) FROM t"
    ).endswith("\n007 | 2 | 0.625 | 0.3")


@pytest.mark.parametrize(
    ("text", "sql", "lines"),
    [
        ("a,1\nb,2\n", "SELECT sum(column_2) s FROM t", "3\nNo header row was found."),
        ("town,2024,2025\nA,1,2\nB,3,4\n", 'SELECT sum("2025") s FROM t', "6"),
        ('n,x\na,"1,250"\nb,5\n', "SELECT sum(x) s FROM t", "1255"),
        ("n,x\na,01/02/2026\nb,15/02/2026\n", "SELECT min(x) s FROM t", "2026-02-01"),
        ("n,金额（元）\na,1\nb,2\n", "SELECT sum(金额) s FROM t", "3"),
        ("firm,land,x\nTotal,France,5\nBP,UK,6\n", "SELECT sum(x) s FROM t", "11"),
        (
            "n,x\na,5\nTotal,5\n",
            "SELECT sum(x) s FROM t",
            "5\nRows of totals that are left out: 3 (Total | 5).",
        ),
        ('x,x,"a""b"\n1,2,3\n', 'SELECT x_2 + "a""b" s FROM t', "5"),
    ],
    ids=[
        "no header",
        "years",
        "1,250",
        "day first",
        "no unit",
        "a name",
        "a total",
        "odd names",
    ],
)
def test_what_could_be_read_in_two_ways(tmp_path, text, sql, lines):
    assert query(tmp_path, text, sql) == f"s\n{lines}"


@pytest.mark.parametrize(
    "ending",
    [
        *(
            ",,30",
            "合计,含税,30",
            "Total amount,x,30",
            "Sum,x,30",
            ",合计（元）,30",
            "East Total,,30",
        ),
        "合计,,30\n制表人：张三,,审核：李四",
    ],
)
def test_a_total_is_not_counted_twice(tmp_path, ending):
    lines = query(
        tmp_path, f"a,b,n\nx,y,\t10\nz,y,20\n{ending}\n", "SELECT sum(n) FROM t"
    ).splitlines()
    assert lines[1] == "30" and "Rows of totals that are left out" in lines[-1]


@pytest.mark.parametrize(
    ("text", "header", "rows"),
    [
        (",Mon,Tue\nAM,Ann,Bob\nPM,Cat,Dan", "column_1 | Mon | Tue", 2),
        ("Name,Dept,\nAnn,HR\nCat,IT,left in May\nDan,HR", "Name | Dept | column_3", 3),
        ("单位：甲公司,日期：,2026-01-05\nx,y,z\na,10,无\nb,20,无\nc,30,无", "x | y | z", 3),
        (
            "地区,一季度,,二季度,\n,收,支,收,支\n华东,1,2,3,4\n华北,1,2,3,4",
            "地区 | 一季度_收 | 一季度_支 | 二季度_收 | 二季度_支",
            2,
        ),
        ("name,phone,desk\nAnn,1,a\nBob,2,b\nCat,,\nDan,,", "name | phone | desk", 4),
    ],
    ids=["blank corner", "a remark", "a caption", "two rows", "sparse end"],
)
def test_the_header_is_found_and_no_row_is_lost(tmp_path, text, header, rows):
    first, *others = query(tmp_path, text, "FROM t").splitlines()
    assert (first, len(others)) == (header, rows)


def test_a_row_with_a_cell_too_many_is_refused(tmp_path):
    assert "Line 3 has 3 cells" in query(tmp_path, "n,x\na,10\nb,2,500\nc,30\n", "FROM t")
    assert "Line 202 has 3 cells" in query(
        tmp_path, "n,x\n" + "a,1\n" * 200 + "b,1,200\n", "FROM t"
    )


def test_sheets_and_merged_labels(tmp_path):
    day = datetime.datetime(2026, 3, 1)
    rows = [
        ("一季度",),
        ("部门", "金额", "日期"),
        ("研发", 0.1 + 0.2, day),
        (None, 2, day),
        ("销售", 4, day),
    ]
    sheets = {"说明": [("见下一页",)], "一月": rows, "二月": [("x", "y"), (1, 9)]}
    write_workbook(tmp_path / "a.xlsx", sheets, merged=["A3:A4"])
    sql = "SELECT sum(金额) FROM t WHERE 部门 = '研发' AND 日期 = '2026-03-01'"
    result = run_tool(tmp_path, "query_table", filename="a.xlsx", sql=sql)
    assert "\n2.3\n" in result.steps[0].observation and "a.xlsx#二月" in result.steps[0].observation
    assert [(each.file, each.title) for each in result.sources] == [("a.xlsx", "一月")]
    assert observe(tmp_path, "query_table", filename="a.xlsx#二月", sql="SELECT y FROM t") == "y\n9"


def test_an_error_and_a_first_page_list_the_columns(tmp_path):
    columns = 'Columns: "地区" VARCHAR, "金额" DECIMAL, "备注" VARCHAR. Rows: 3.'
    assert query(tmp_path, CLEAN, "SELECT sum(price) FROM sales").endswith(
        f"is called t. {columns}"
    )
    assert observe(tmp_path, "query_table", filename="sales", sql="FROM t").endswith(
        "tables are: a.csv"
    )
    assert observe(tmp_path, "read_file", filename="a.csv") == f"{columns}\n\n{CLEAN}"


def test_a_tables_first_page_is_short_and_the_next_goes_on_from_it(tmp_path):
    text = "id,amount\n" + "".join(f"{n},{n * 7}\n" for n in range(5000))
    (tmp_path / "a.csv").write_text(text)
    marker = "\n[The file goes on. Read more with offset="
    first, _, offset = (
        observe(tmp_path, "read_file", filename="a.csv").partition("\n\n")[2].partition(marker)
    )
    second = observe(tmp_path, "read_file", filename="a.csv", offset=int(offset[:-2])).partition(
        marker
    )[0]
    assert text.startswith(first + second) and 0 < len(first) < len(second) / 2


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{folder}/secret.txt')",
        "FROM glob('{folder}/*')",
        "COPY t TO '{folder}/out.csv'",
        "SELECT 1; SET enable_external_access = true",
        "INSTALL httpfs",
    ],
)
def test_a_query_reaches_nothing_but_its_table(tmp_path, sql):
    (tmp_path / "secret.txt").write_text("hunter2")
    (tmp_path / "a.csv").write_text(CLEAN)
    [step] = run_tool(
        tmp_path, "query_table", filename="a.csv", sql=sql.format(folder=tmp_path)
    ).steps
    assert step.outcome == "error" and "hunter2" not in step.observation
    assert not (tmp_path / "out.csv").exists()


def test_limits_on_the_folder_rows_time_and_memory(tmp_path):
    assert "outside the working folder" in observe(
        tmp_path, "query_table", filename="../a.csv", sql="FROM t"
    )
    lines = query(tmp_path, CLEAN, "FROM range(1000000000)").splitlines()
    assert len(lines) == 102 and "There is more" in lines[-1]
    endless = "WITH RECURSIVE r AS (SELECT 1 n UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
    assert "time limit" in query(tmp_path, CLEAN, endless, limits=Limits(tool_seconds=2))
    assert "memory limit" in query(tmp_path, CLEAN, "SELECT len(repeat('x', 4000000000))")
