"""A row for every service that has a prefix of its own."""

from collections.abc import Mapping
from dataclasses import replace

from react_agent.errors import (
    AuthError,
    ContentFilterError,
    ContextError,
    QuotaError,
    RateLimitError,
    RequestError,
)
from react_agent.providers.vendors.vendor import Quirks, Vendor
from react_agent.support.language import phrase

_TYPE_SWITCH = {True: {"thinking": {"type": "enabled"}}, False: {"thinking": {"type": "disabled"}}}
_FLAG_SWITCH = {on: {"enable_thinking": on} for on in (True, False)}
_TEMPLATE_SWITCH = {on: {"chat_template_kwargs": {"enable_thinking": on}} for on in (True, False)}
_NO_EFFORT = {False: {"reasoning_effort": "none"}}
_LOW_EFFORT = {False: {"reasoning_effort": "low"}}  # Some models come no nearer to off.
_QIANFAN_V1_NAMES = r"""(?x)
      ernie-bot | eb-instant | ^completions | ernie_speed
    | ernie-(3\.5|4\.0|speed|lite|tiny)-(turbo-)?\d+k  # ERNIE-4.0-Turbo-8K
"""

ERNIE = Vendor(
    name="ernie",
    aliases=("qianfan", "wenxin", "baidu"),
    base_url="https://qianfan.baidubce.com/v2",
    # QIANFAN_BASE_URL is not read: to Baidu's SDK it means the v1 host.
    key_variables=("QIANFAN_API_KEY", "QIANFAN_BEARER_TOKEN"),
    default_model="ernie-5.1",
    quirks=Quirks(
        stop_characters=20,
        temperatures=(0.01, 1),
        # Off is the default, and not every model has the switch.
        switch={True: _FLAG_SWITCH[True]},
        refuses_blank_messages=True,
    ),
    models={
        r"ernie-x1|ernie-5\.5-flash-preview": {"always_thinks": True, "switch": {}},
        r"ernie-5\.0-thinking-preview": {"always_thinks": False, "switch": _FLAG_SWITCH},
        r"deepseek-v(3\.[12]|4)|kimi-k2\.5|glm-(4\.7|5(?!\.[34]))": {"switch": _TYPE_SWITCH},
    },
    key_hint=phrase(
        "Qianfan v2 takes an API key that starts with bce-v3/. The v1 key pairs (QIANFAN_AK and "
        "QIANFAN_SK, QIANFAN_ACCESS_KEY and QIANFAN_SECRET_KEY) do not work here: create a key in "
        "the Qianfan console."
    ),
    retired={
        _QIANFAN_V1_NAMES: phrase("That name is from Qianfan v1, which has been shut down."),
        r"^ernie-(4\.5-turbo|5\.0)(-|$)": phrase("Baidu has retired ERNIE 4.5 Turbo and 5.0."),
    },
    successor="ernie-5.1",
)
QWEN = Vendor(
    name="qwen",
    aliases=("dashscope", "tongyi"),
    base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
    key_variables=("DASHSCOPE_API_KEY",),
    other_url_variables=("DASHSCOPE_COMPATIBLE_BASE_URL",),
    default_model="qwen-plus",
    quirks=Quirks(
        temperatures=(0, 1.99),
        switch=_FLAG_SWITCH,
        tool_choices_while_thinking=("none",),
        extra_with_tools={"parallel_tool_calls": True},
    ),
    # With HTTP 429, DashScope uses this code for a token rate as well as for a spent quota.
    errors={RateLimitError: "insufficient_quota"},
    key_hint=phrase(
        "A DashScope key works only in its own region, and the default is Beijing. For Singapore, "
        "set QWEN_BASE_URL to https://dashscope-intl.aliyuncs.com/compatible-mode/v1."
    ),
    retired={
        r"^(qwen-turbo|qwq-plus|qwen3-(max|32b|235b-a22b))(-|$)": phrase("That model is retired.")
    },
    successor="qwen-plus",
)
OPENAI = Vendor(
    name="openai",
    base_url="https://api.openai.com/v1",
    default_model="gpt-6-luna",
    generic=True,
    models={
        r"^(o\d(-|$)|gpt-[5-9])": {"prefers_max_completion_tokens": True},
        r"^(o3|o4-mini|gpt-5(-mini|-nano|\.2)?|gpt-6-luna)(-\d.*)?$": {"stop_count": 0},
        r"^(o[134](-|$)|gpt-5)": {"temperatures": None},
        r"^gpt-(5\.6|6-(luna|sol))": {"switch": _NO_EFFORT, "temperature_while_thinking": False},
        r"^gpt-6(\.1-sol|[\d.]*-astra)": {
            "switch": _LOW_EFFORT,
            "temperatures": None,
            "stop_count": 0,
        },
    },
)
LLAMACPP = Vendor(
    name="llamacpp",
    aliases=("llama.cpp", "llama-cpp"),
    base_url="http://127.0.0.1:9931/v1",
    default_model="default",  # A server with one model takes any name.
    self_hosted=True,
    quirks=Quirks(
        stop_count=16,
        switch=_TEMPLATE_SWITCH,
        grammar=lambda grammar: {"grammar": grammar},
        tool_choices=("none", "required"),
    ),
)
VENDORS = (
    ERNIE,
    QWEN,
    OPENAI,
    Vendor(
        name="deepseek",
        base_url="https://api.deepseek.com",
        default_model="deepseek-flash",
        quirks=Quirks(stop_count=16, switch=_TYPE_SWITCH, tool_choices_while_thinking=("none",)),
    ),
    Vendor(
        name="zhipu",
        aliases=("glm", "zhipuai"),
        base_url="https://open.bigmodel.cn/api/paas/v4",
        key_variables=("ZHIPU_API_KEY", "ZHIPUAI_API_KEY"),
        quirks=Quirks(stop_count=1, temperatures=(0, 1), switch=_TYPE_SWITCH, tool_choices=()),
        models={r"glm-5\.[34]": {"switch": {False: {**_TYPE_SWITCH[True], **_LOW_EFFORT[False]}}}},
        errors={
            AuthError: "1112|1121",
            QuotaError: "1113|1304|1308|1309|1310",
            ContextError: "1261",
            ContentFilterError: "1301",
            RequestError: "1311",
        },
    ),
    Vendor(
        name="moonshot",
        aliases=("kimi",),
        base_url="https://api.moonshot.cn/v1",
        quirks=Quirks(stop_count=5, stop_bytes=32, temperatures=(0, 1)),
        models={
            r"^kimi-": {"temperatures": None, "prefers_max_completion_tokens": True},
            r"^kimi-k2": {
                "tool_choices": ("none", "named"),
                "tool_choices_while_thinking": ("none",),
            },
            r"^kimi-k2\.[56]": {"switch": _TYPE_SWITCH},
            r"^kimi-k(2\.8|3)": {"switch": _LOW_EFFORT},
            r"^kimi-k3": {"tool_choices": ("none", "required")},
        },
        retired={r"^kimi-k2\.5(-|$)": phrase("That model is retired.")},
        successor="kimi-k2.6",
    ),
    Vendor(
        name="doubao",
        aliases=("ark", "volcengine"),
        base_url="https://ark.cn-beijing.volces.com/api/v3",
        key_variables=("ARK_API_KEY",),
        quirks=Quirks(switch=_TYPE_SWITCH),
        errors={
            QuotaError: "SetLimitExceeded|QuotaExceeded",
            ContentFilterError: r"\w+RiskDetection",
        },
    ),
    Vendor(
        name="hunyuan",
        aliases=("tencent",),
        base_url="https://tokenhub.tencentmaas.com/v1",
        key_variables=("TENCENT_TOKENHUB_API_KEY",),
        quirks=Quirks(switch=_TYPE_SWITCH),
    ),
    Vendor(
        name="siliconflow",
        base_url="https://api.siliconflow.cn/v1",
        quirks=Quirks(switch=_FLAG_SWITCH),
    ),
    Vendor(
        name="minimax",
        base_url="https://api.minimaxi.com/v1",
        quirks=Quirks(
            prefers_max_completion_tokens=True,
            extra={"reasoning_split": True},
            switch={**_TYPE_SWITCH, True: {"thinking": {"type": "adaptive"}}},
            reasoning_field="reasoning_details",
            tool_choices=(),
        ),
        errors={
            RateLimitError: "1002",
            AuthError: "1004",
            QuotaError: "1008|2056",
            ContentFilterError: "1026|1027",
            RequestError: "2013",
        },
    ),
    Vendor(
        name="spark",
        aliases=("iflytek",),
        base_url="https://spark-api-open.xf-yun.com/v1",
        default_model="4.0Ultra",
        sends_finish_reasons=False,
        quirks=Quirks(stop_count=0, temperatures=(0.01, 1)),
        key_hint=phrase("The key is the APIPassword in iFlytek's console."),
    ),
    Vendor(
        name="ollama",
        base_url="http://localhost:11434/v1",
        self_hosted=True,
        context=4096,
        hides_overflow=True,
        loaded_models_path="/api/ps",
        context_hint=phrase("start Ollama with a larger OLLAMA_CONTEXT_LENGTH"),
        quirks=Quirks(
            stop_count=16,
            switch=_NO_EFFORT,
            tool_choices=(),
            reasoning_field="reasoning",
        ),
        # These builds cannot stop thinking. Told to, they think in the reply's text.
        models={r"^qwen3:(4b|30b|235b)$": {"always_thinks": True, "switch": {}}},
    ),
    Vendor(
        name="vllm",
        base_url="http://localhost:8000/v1",
        self_hosted=True,
        quirks=Quirks(
            switch=_TEMPLATE_SWITCH,
            grammar=lambda grammar: {"structured_outputs": {"grammar": grammar}},
        ),
    ),
    LLAMACPP,
    Vendor(
        name="sglang",
        base_url="http://localhost:30000/v1",
        self_hosted=True,
        quirks=Quirks(
            stop_count=16,
            # DeepSeek's and Kimi's templates read the second key.
            switch={
                on: {"chat_template_kwargs": {"enable_thinking": on, "thinking": on}}
                for on in (True, False)
            },
            grammar=lambda grammar: {"ebnf": grammar},
        ),
    ),
    Vendor(
        name="lmstudio",
        aliases=("lm-studio",),
        base_url="http://localhost:1234/v1",
        key_variables=("LM_API_TOKEN",),
        self_hosted=True,
        loaded_models_path="/api/v1/models",
        context_hint=phrase("load the model in LM Studio with a larger context length"),
        quirks=Quirks(tool_choices=("none", "required"), overflows_silently=True),
    ),
    Vendor(
        name="xinference",
        base_url="http://localhost:9997/v1",
        self_hosted=True,
        quirks=Quirks(switch=_FLAG_SWITCH),
    ),
)
BY_PREFIX = {prefix: vendor for vendor in VENDORS for prefix in (vendor.name, *vendor.aliases)}

# These are reached through their SDKs.
QIANFAN = replace(
    ERNIE,
    name="qianfan-sdk",
    other_url_variables=(
        "QIANFAN_CONSOLE_API_BASE_URL",
        "QIANFAN_BASE_URL",
        "QIANFAN_IAM_BASE_URL",
    ),
    key_hint="",
)
DASHSCOPE = replace(
    QWEN,
    name="dashscope-sdk",
    key_variables=("DASHSCOPE_API_KEY", "DASHSCOPE_API_KEY_FILE_PATH"),
    other_url_variables=("DASHSCOPE_BASE_URL", "DASHSCOPE_HTTP_BASE_URL"),
    key_hint=phrase(
        "A DashScope key works only in its own region: Beijing, unless DASHSCOPE_REGION names "
        "another."
    ),
)


def vendors_with_keys(environ: Mapping[str, str]) -> dict[str, str]:
    """The hosted vendors that have a key in `environ`, each with the variable that holds it."""
    found = {}
    for vendor in VENDORS:
        with_key = [name for name in vendor.key_variables if environ.get(name, "").strip()]
        if with_key and not vendor.self_hosted:
            found[vendor.name] = with_key[0]
    return found
