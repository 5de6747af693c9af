"""Back ends that go through the vendors' own SDKs, which are imported at first use."""

from react_agent.providers.sdk.base import Sdk, SdkBackend
from react_agent.providers.sdk.dashscope import DashScope
from react_agent.providers.sdk.qianfan import Qianfan

__all__ = ["SDKS", "SdkBackend"]

SDKS: dict[str, type[Sdk]] = {sdk.vendor.name: sdk for sdk in (Qianfan, DashScope)}
