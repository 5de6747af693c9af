"""A Chinese parcel service."""

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_PARCELS = {
    "KD301": ("青禾站", "陆小川", 12),
    "KD518": ("石桥站", "孟雨", 7),
    "KD742": ("望湖站", "祁远", 25),
}
_PHONES = {"陆小川": "6621", "孟雨": "6458", "祁远": "6093"}
_STATIONS = {"青禾站": ("柳叶路88号", 3), "石桥站": ("金沙街15号", 8), "望湖站": ("云栖巷6号", 14)}


def _parcel(number: str) -> tuple[str, str, int]:
    if number.strip().upper() == "KD100":
        raise ToolError("该单号已作废，请改查新单号 KD742。")
    return look_up(_PARCELS, number, "没有单号 {}。")


def track_parcel(number: str) -> str:
    """按单号查询包裹所在的站点和派送员。"""
    station, courier, _ = _parcel(number)
    return f"站点：{station}；派送员：{courier}"


def parcel_weight(number: str) -> str:
    """按单号查询包裹的重量。"""
    return f"{_parcel(number)[2]} 公斤"


def courier_extension(name: str) -> str:
    """查询派送员的分机号。"""
    return look_up(_PHONES, name, "没有名叫 {} 的派送员。")


def station_address(station: str) -> str:
    """查询站点的地址。"""
    return look_up(_STATIONS, station, "没有站点 {}。")[0]


def shipping_fee(station: str, kilograms: int) -> str:
    """计算寄到某个站点的运费。"""
    return f"{look_up(_STATIONS, station, '没有站点 {}。')[1] * kilograms + 11} 元"
