"""Alibaba's Qwen models, through DashScope's compatible mode."""

from react_agent.errors import RateLimitError
from react_agent.providers.vendors.vendor import Vendor

QWEN = Vendor(
    name="qwen",
    aliases=("dashscope", "tongyi"),
    base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
    key_variables=("DASHSCOPE_API_KEY",),
    other_url_variables=("DASHSCOPE_COMPATIBLE_BASE_URL",),
    default_model="qwen-plus",
    temperatures=(0, 1.99),
    thinking={on: {"enable_thinking": on} for on in (True, False)},
    # DashScope uses this code for a token rate as well as a spent quota, so it is worth retrying.
    errors={"insufficient_quota": RateLimitError},
    key_hint=(
        "A DashScope key works only in its own region, and the default is Beijing. For Singapore, set "
        "QWEN_BASE_URL to https://dashscope-intl.aliyuncs.com/compatible-mode/v1."
    ),
    retired={
        r"^(qwen-turbo|qwq-plus|qwen3-(max|32b|235b-a22b))": "That model is retired. Try qwen:qwen-plus."
    },
)
