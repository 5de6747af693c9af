"""A Chinese tea merchant."""

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_TEAS = {"云尖": ("雾岭", 86), "松针绿": ("白鹿坡", 54), "晚霞红": ("枫溪", 132)}
_GARDENS = {"雾岭": (1260, "沈青"), "白鹿坡": (740, "罗望山"), "枫溪": (915, "叶知秋")}
_YEARS = {"沈青": 31, "罗望山": 18, "叶知秋": 24}


def _tea(name: str) -> tuple[str, int]:
    if name.strip() == "落日红":
        raise ToolError("落日红已改名为晚霞红，请用新名称查询。")
    return look_up(_TEAS, name, "没有名为 {} 的茶。")


def tea_price(tea: str) -> str:
    """查询一种茶每斤的价格。"""
    return f"每斤 {_tea(tea)[1]} 元"


def tea_garden(tea: str) -> str:
    """查询一种茶产自哪个茶园。"""
    return _tea(tea)[0]


def garden_info(garden: str) -> str:
    """查询茶园的海拔和制茶师。"""
    height, master = look_up(_GARDENS, garden.removesuffix("茶园"), "没有茶园 {}。")
    return f"海拔 {height} 米，制茶师是{master}"


def master_experience(name: str) -> str:
    """查询制茶师的从业年数。"""
    return f"{look_up(_YEARS, name, '没有名叫 {} 的制茶师。')} 年"


def tea_stock(tea: str, year: int) -> str:
    """查询某一年份的茶还有多少库存。"""
    return f"{_tea(tea)[1] * 2 + year % 100 * 3} 斤"
