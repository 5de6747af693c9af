"""Baidu's ERNIE models, through Qianfan v2."""

from collections.abc import Sequence

from react_agent.providers.backend import Message
from react_agent.providers.vendors.vendor import Vendor

_FILLER = "(empty)"


def _fill_empty(messages: Sequence[Message]) -> list[Message]:
    """Qianfan refuses empty content anywhere, and blank content in the last message."""
    return [{**message, "content": _FILLER} if _is_blank(message) else message for message in messages]


def _is_blank(message: Message) -> bool:
    content = message.get("content")
    if content is None and message.get("tool_calls"):
        return False
    return not (content.strip() if isinstance(content, str) else content)


ERNIE = Vendor(
    name="ernie",
    aliases=("qianfan", "wenxin", "baidu"),
    base_url="https://qianfan.baidubce.com/v2",
    # QIANFAN_BASE_URL is not read: to Baidu's SDK it means the v1 host.
    key_variables=("QIANFAN_API_KEY", "QIANFAN_BEARER_TOKEN"),
    default_model="ernie-4.5-turbo-128k",
    stop_characters=20,
    refuses_stop=r"ernie-x1",
    temperatures=(0.01, 1),
    thinking={True: {"enable_thinking": True}},  # Off is the default, and not every model has the switch.
    always_thinks=r"ernie-x1",
    adapt_messages=_fill_empty,
    key_hint=(
        "Qianfan v2 takes an API key that starts with bce-v3/. The v1 key pairs (QIANFAN_AK and QIANFAN_SK, "
        "QIANFAN_ACCESS_KEY and QIANFAN_SECRET_KEY) do not work here: create a key in the Qianfan console."
    ),
    retired={
        r"ernie-bot|eb-instant|^completions|ernie_speed|ernie-(3\.5|4\.0|speed|lite|tiny)-(turbo-)?\d+k": (
            "That name is from Qianfan v1, which has been shut down. "
            "Use a v2 model, such as ernie:ernie-4.5-turbo-128k."
        )
    },
)
