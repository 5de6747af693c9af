import math
import re
import subprocess
import sys
from datetime import datetime
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_agent.errors import ToolError
from react_agent.toolkit.schema import BadArguments
from react_agent.toolkit.tool import check_arguments, invoke
from react_agent.tools import calculator, get_time

RESULTS = {
    "37593 * 67": "2518731",
    "37593**(1/5)": "8.222831614237718",
    "37593^0.2": "8.222831614237718",
    "2**64": "18446744073709551616",
    "99999999999*99999999999": "9999999999800000000001",
    "abs(-99999999999)*99999999999": "9999999999800000000001",
    "sqrt(10**60) + 1": "1" + "0" * 29 + "1",
    "2**-1": "0.5",
    "2^10": "1024",
    "2.0^3": "8",
    "2^3^2": "512",
    "-2^2": "-4",
    "(-2)^3": "-8",
    "(-8)^(1/3)": "-2",
    "(-1)^(10^100 + 1)": "-1",
    "0.1+0.2": "0.3",
    "0.1*3": "0.3",
    "1.05^10": "1.62889462677744140625",
    "1/3": "0.3333333333333333",
    "10/3": "3.333333333333333",
    "1/3*3": "1",
    "10^20/3": "33333333333333333333.333333",
    "12345678901234567890.12 + 0.01": "12345678901234567890.13",
    "1.5e3 + 2E-2": "1500.02",
    "1e-30": "1e-30",
    "pi": "3.141592653589793",
    "sqrt(2)": "1.4142135623730951",
    "sqrt(2)^2": "2",
    "sqrt(2)*sqrt(2) - 2": "0",
    "sin(pi)": "0",
    "sin(100*pi)": "0",
    "sin(1e-20)": "1e-20",
    "cos(pi/3)": "0.5",
    "sin(30°)": "0.5",
    "tan(radians(45))": "1",
    "degrees(asin(1))": "90",
    "exp(ln(5))": "5",
    "log(8,2)": "3",
    "log(1)": "0",
    "floor(log(1000, 10))": "3",
    "1e20 + pi - 1e20": "3.141592653589793",
    "(1 + 1/10^9)^(10^9)": "2.71828",
    "factorial(5)": "120",
    "5!": "120",
    "comb(52, 5)": "2598960",
    "gcd(-12, 18) + lcm(4, 6)": "18",
    "pow(2, 100, 7)": "2",
    "round(2.675, 2)": "2.68",
    "round(-2.5)": "-3",
    "round(1250, -2)": "1300",
    "round(pi, 4)": "3.1416",
    "np.mean([1, 2, 6]) + median(1, 9, 2, 4)": "6",
    "math.sqrt(4)": "2",
    "max(1,2)": "2",
    "max(1,200)": "200",
    "min(100,200,300)": "100",
    "sum([100,200])": "300",
    "pow(2,100)": str(2**100),
    "max(1,000, 2,000)": "2000",
    "sqrt(1,000,000)": "1000",
    "round(1,234.567, 2)": "1234.57",
    "1,000+1": "1001",
    "007+1": "8",
    " 1+1": "2",
    "3×4÷2": "6",
    "3x4": "12",
    "（１＋２）＊３＝？": "9",
    "[(1+2)*3+1]*2 =": "20",
    "2(3+4)": "14",
    "2√9 + 3²": "15",
    "10⁻²": "0.01",
    "2π/π": "2",
    "3万 * 2": "60000",
    "200*15%": "30",
    "15% of 200": "30",
    "100*(1+5%)": "105",
    "50%-20%": "0.3",
    "200 - 200*10%": "180",
    "10%3": "1",
    "10 % 3": "1",
    "7 % -3": "-2",
    "5.5 mod 2": "1.5",
    "-7//2": "-4",
}
REFUSALS = {
    "too large": [
        *("9**9**9", "1e999999999", "99999!", "exp(1000)", "10^3000*10^3000", "0.1^(10^9)"),
        *("1.5^(10^9)", "comb(10^9, 10^8)", "round(1, 10^9)", "pow(2, 10^3000, 10^3000 + 1)"),
    ],
    "Division by zero": ["1/0", "1%0", "0^-1", "1/sin(pi)"],
    "undefined": ["sqrt(-1)", "log(0)", "log(5, 1)", "asin(2)", "tan(pi/2)", "(-8)^0.5"],
    "whole numbers": ["2.5!", "(-1)!"],
    "precision": ["sin(10^30 + 1)", "sqrt(10^20 + 1) - 10^10", "(pi * 10^30) % 7"],
    "ambiguous": ["max(1,500,2,500)", "log(2,256)", "200 + 10%", "7%-3", "15% 200", "6/2(1+2)"],
    "Unexpected": ["'a'*10**10", "1;2", "lambda: 1", "x = 1", "().__class__"],
    "Unknown": ["__name__", "open(1)", "5 apples"],
    "Expected": ["1,2", "1,23", "2 3", "(1+2", "1+", "5!!", "1.2.3", "1½"],
    "list": ["[1,2]", "[1,200]", "[1]*10"],
    "decimal": ["0x10"],
    "argument": ["sqrt(1, 2)"],
    "empty": [" "],
    "too deeply": ["(" * 500 + "1" + ")" * 500, "-" * 500 + "1", "2^" * 500 + "1"],
    "too long": ["1+" * 5000 + "1"],
}


@pytest.mark.parametrize(("expression", "result"), RESULTS.items())
def test_results(expression, result):
    assert calculator(expression) == result


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    for expression in REFUSALS[message]:
        with pytest.raises(ToolError, match=message):
            pytest.fail(f"{expression} gave {calculator(expression)}")


@pytest.mark.parametrize(
    ("expression", "variables", "result"),
    [
        ("a*a", {"a": 99999999999}, "9999999999800000000001"),
        ("a**64", {"a": 2}, "18446744073709551616"),
        ("a**-1", {"a": 2}, "0.5"),
        ("3x + 利率", {"x": 0.1, "利率": "0.05"}, "0.35"),
        ("a * 3", {"a": [0.1, 2]}, "[0.3, 6]"),
        ("a ** 64", {"a": [2]}, "[18446744073709551616]"),
        ("sum(a * b)", '{"a": [1, 2], "b": [3, 4]}', "11"),
        ("1 + 1", None, "2"),
    ],
)
def test_variables_are_accepted_from_a_model(expression, variables, result):
    args = check_arguments(calculator, {"expression": expression, "variables": variables})
    assert invoke(calculator, args, None) == result


@pytest.mark.parametrize(
    "variables",
    [
        {"a": "x"},
        {"a": True},
        {"a": []},
        {"a": [[1]]},
        {"a": [1], "b": [1, 2]},
        {"a": [1], "b": 0},
        5,
    ],
)
def test_bad_variables_are_refused(variables):
    with pytest.raises(ToolError):
        calculator("a / b", variables)


def test_work_on_lists_is_bounded():
    with pytest.raises(ToolError, match="too many times"):
        calculator("+".join(["sum(a)"] * 11), {"a": [1] * 1000})


def test_only_the_expression_is_on_show():
    assert list(calculator.parameters["properties"]) == ["expression"]
    with pytest.raises(BadArguments, match="valid ones are expression"):
        check_arguments(calculator, {"query": "1+1"})


@settings(derandomize=True, deadline=None)
@given(st.decimals(-1e12, 1e12, places=6), st.decimals(-1e12, 1e12, places=6), st.integers())
def test_decimal_arithmetic_is_exact(a, b, c):
    assert Fraction(calculator(f"{a:f} * {b:f} - {c}")) == Fraction(a) * Fraction(b) - c


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(["sin", "cos", "atan", "log", "log2", "log10", "sqrt", "exp"]),
    st.floats(0.01, 100),
)
def test_real_functions_agree_with_the_math_module(name, x):
    assert float(calculator(f"{name}({x})")) == pytest.approx(
        getattr(math, name)(x), rel=1e-9, abs=1e-12
    )


def test_logarithms_of_exact_powers_are_whole():
    for base in range(2, 13):
        for power in range(1, 40):
            assert calculator(f"floor(log({base**power}, {base}))") == str(power)


PIECES = [
    *"0129.,+-*/^%!()[]√²°e x",
    "pi",
    "1e300",
    "999",
    "a",
    "max(",
    "log(",
    "round(",
    "pow(",
    "comb(",
]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text())
def test_any_text_gives_a_number_or_a_message(expression):
    try:
        assert re.fullmatch(r"[-+\d.e\[\], ]+", calculator(expression, {"a": [1, 2.5]}))
    except ToolError as error:
        assert 0 < len(str(error)) < 600


def test_exact_arithmetic_loads_nothing_heavy():
    program = (
        "import sys; from react_agent.tools import calculator; calculator('sqrt(16) * 2^70 / 0.3');"
        "heavy = {'numpy', 'numexpr', 'pydantic', 'jsonschema', 'docstring_parser'};"
        "print(*heavy & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_get_time_gives_the_local_date_time_weekday_and_offset():
    before = datetime.now().astimezone().replace(microsecond=0)
    text = get_time()
    told = datetime.strptime(text, "%Y-%m-%d %H:%M:%S, %A, UTC%z")
    assert before <= told <= datetime.now().astimezone()
    assert told.utcoffset() == before.utcoffset()
    assert f"{told:%A}" in text


@pytest.mark.parametrize(
    "expression",
    [
        "exp(1e-20) - 1",
        "1 - cos(1e-9)",
        "log10(1 + 1e-20)",
        "sqrt(1 + 1e-20) - 1",
        "tanh(30) - 1",
        "pi + 1e-20 - pi",
        "sin(pi + 1e-20)",
        "floor(exp(-1e-20))",
    ],
)
def test_a_part_too_small_for_float64_is_not_taken_for_zero(expression):
    with pytest.raises(ToolError, match="precision is lost"):
        calculator(expression)


def test_lists_are_as_exact_as_numbers():
    assert calculator("a - b", {"a": [100.1, 10**20 + 1], "b": [100, 10**20]}) == "[0.1, 1]"
    assert calculator("sum(a)", {"a": [12345678901234567890, 1]}) == "12345678901234567891"
    assert calculator("round(a / 3, 2)", {"a": [1, 2]}) == "[0.33, 0.67]"
