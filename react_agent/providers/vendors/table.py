"""Every OpenAI-shaped service that has a prefix of its own."""

from collections.abc import Mapping, Sequence

from react_agent.errors import ContentFilterError, ContextError, QuotaError, RateLimitError
from react_agent.providers.backend import Message
from react_agent.providers.vendors.vendor import ANY, Vendor

_TYPE_SWITCH = {True: {"thinking": {"type": "enabled"}}, False: {"thinking": {"type": "disabled"}}}
_TEMPLATE_SWITCH = {on: {"chat_template_kwargs": {"enable_thinking": on}} for on in (True, False)}


def _fill_empty(messages: Sequence[Message]) -> list[Message]:
    """Qianfan refuses empty content anywhere, and blank content in the last message."""
    return [{**message, "content": "(empty)"} if _is_blank(message) else message for message in messages]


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
OPENAI = Vendor(
    name="openai",
    base_url="https://api.openai.com/v1",
    default_model="gpt-6-luna",
    generic=True,
    refuses_stop=r"^(o3|o4-mini|gpt-5(-mini|-nano|\.2)?|gpt-6-luna|gpt-6\.3-astra)(-\d.*)?$",
    refuses_temperature=r"^(o[134](-|$)|gpt-5)",
    prefers_max_completion_tokens=r"^(o\d(-|$)|gpt-[5-9])",
)
LLAMACPP = Vendor(
    name="llamacpp",
    aliases=("llama.cpp", "llama-cpp"),
    base_url="http://127.0.0.1:9931/v1",
    default_model="default",  # A server with one model takes any name.
    self_hosted=True,
    stop_count=16,
    thinking=_TEMPLATE_SWITCH,
    grammar=lambda grammar: {"grammar": grammar},
)
VENDORS = (
    ERNIE,
    QWEN,
    OPENAI,
    Vendor(
        name="deepseek",
        base_url="https://api.deepseek.com",
        default_model="deepseek-flash",
        stop_count=16,
        thinking=_TYPE_SWITCH,
    ),
    Vendor(
        name="zhipu",
        aliases=("glm", "zhipuai"),
        base_url="https://open.bigmodel.cn/api/paas/v4",
        key_variables=("ZHIPU_API_KEY", "ZHIPUAI_API_KEY"),
        stop_count=1,
        temperatures=(0, 1),
        thinking=_TYPE_SWITCH,
        errors={"1113": QuotaError, "1261": ContextError, "1301": ContentFilterError},
    ),
    Vendor(
        name="moonshot",
        aliases=("kimi",),
        base_url="https://api.moonshot.cn/v1",
        stop_count=5,
        stop_bytes=32,
        temperatures=(0, 1),
        refuses_temperature=r"k2\.[57]",
        always_thinks=r"k2\.[56]",
    ),
    Vendor(
        name="doubao",
        aliases=("ark", "volcengine"),
        base_url="https://ark.cn-beijing.volces.com/api/v3",
        key_variables=("ARK_API_KEY",),
    ),
    Vendor(
        name="hunyuan",
        aliases=("tencent",),
        base_url="https://tokenhub.tencentmaas.com/v1",
        key_variables=("TENCENT_TOKENHUB_API_KEY",),
    ),
    Vendor(
        name="siliconflow",
        base_url="https://api.siliconflow.cn/v1",
        thinking=QWEN.thinking,
    ),
    Vendor(
        name="minimax",
        base_url="https://api.minimaxi.com/v1",
        prefers_max_completion_tokens=ANY,
        always_thinks=r"\bm2",
        extra={"reasoning_split": True},
    ),
    Vendor(
        name="spark",
        aliases=("iflytek",),
        base_url="https://spark-api-open.xf-yun.com/v1",
        default_model="4.0Ultra",
        sends_finish_reasons=False,
        refuses_stop=ANY,
        temperatures=(0.01, 1),
        key_hint="The key is the APIPassword in iFlytek's console.",
    ),
    Vendor(
        name="ollama",
        base_url="http://localhost:11434/v1",
        self_hosted=True,
        context=4096,
        stop_count=16,
        thinking={False: {"reasoning_effort": "none"}},
        takes_tool_choice=False,
    ),
    Vendor(
        name="vllm",
        base_url="http://localhost:8000/v1",
        self_hosted=True,
        thinking=_TEMPLATE_SWITCH,
        grammar=lambda grammar: {"structured_outputs": {"grammar": grammar}},
    ),
    LLAMACPP,
)
BY_PREFIX = {prefix: vendor for vendor in VENDORS for prefix in (vendor.name, *vendor.aliases)}


def vendors_with_keys(environ: Mapping[str, str]) -> dict[str, str]:
    """The hosted vendors that have a key in `environ`, each with the variable that holds it."""
    return {
        vendor.name: variable
        for vendor in VENDORS
        for variable in reversed(vendor.key_variables)
        if not vendor.self_hosted and environ.get(variable, "").strip()
    }
