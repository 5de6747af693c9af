"""How each model family spells its calls and its reasoning. A new family is one row."""

from typing import Literal, NamedTuple

Part = Literal["call", "lead", "glue", "tag", "end_tag", "think", "end_think", "head"]
Spellings = tuple[str, ...]  # plain regular expressions, in which a space is a space


class Family(NamedTuple):
    """Whatever a family writes that no row before it has."""

    call: Spellings = ()  # opens a call
    lead: Spellings = ()  # opens a call only before a tool's name, since it is also ordinary text
    glue: Spellings = ()  # stands before the name, or between that and the arguments
    tag: Spellings = ()  # stands for the "<" of a tag
    end_tag: Spellings = ()  # stands for "</"
    think: Spellings = ()  # opens reasoning
    end_think: Spellings = ()  # closes reasoning
    head: Spellings = ()  # opens the model's own turn, or its answer


_BAR = "[|｜]"
_SUFFIX = r"(?::\w{1,20})?"  # the ":opensource" of <tool_call:opensource>
_DSML = rf" ?{_BAR}{{1,2}} ?DSML ?{_BAR}{{1,2}} ?"  # ｜DSML｜
_MINIMAX = r"\]<\]minimax\[>\[ ?"  # ]<]minimax[>[
_THINK = rf"(?:\w{{1,8}}[:_])?(?i:think(?:ing)?){_SUFFIX}>"  # think>, seed:think>
_CALL_WORD = r"(?i:tool_?calls?|function_calls?|tool_use)"
_CALL_TOKEN = r"calls?(?:[▁_]section)?(?:[▁_](?:begin|start))?"  # calls_section_begin
_CALLING = r"(?i:call(?:ing)?|invoking|tool[ _]call|(?:正在)?调用)"

FAMILIES = {
    "Hermes, Qwen, GLM, Hunyuan, MiniCPM, Seed, LongCat, ERNIE and others in XML": Family(
        call=(
            rf"<(?!end)(?:\w{{1,10}}[:|_])?{_CALL_WORD}{_SUFFIX}(?=>| \w+=)",  # <seed:tool_call>
            r"<(?:\w{1,10}:)?(?:invoke(?=\s)|function(?==| name))",  # <invoke name=, <function=
        ),
        glue=(
            rf"<tool_sep{_SUFFIX}>",
            r"</\w{1,20}>(?=\s*+<(?:arg|param|input))",  # the </name> of </name><arguments>
        ),
        think=(f"<{_THINK}",),
        end_think=(f"</{_THINK}",),
    ),
    "DeepSeek V3, Step, Kimi K2, Granite and others in tokens": Family(
        # <｜tool▁call▁begin｜>, function<｜tool▁sep｜>
        call=(rf"(?:function)?<{_BAR}tool[▁_](?:sep|{_CALL_TOKEN}){_BAR}?>",),
        glue=(rf"<{_BAR}tool[▁_](?:sep|call_argument_begin){_BAR}>",),  # <｜tool▁sep｜>
        think=("◁think▷",),
        end_think=("◁/think▷",),
    ),
    "DeepSeek's DSML": Family(call=(f"<{_DSML}",), tag=(f"<{_DSML}",), end_tag=(f"</{_DSML}",)),
    "MiniMax M3": Family(
        call=(f"{_MINIMAX}<(?!/)",),
        tag=(f"{_MINIMAX}<",),
        end_tag=(f"{_MINIMAX}</",),
        head=(r"\]~b\]ai",),
    ),
    "Kimi K3": Family(
        call=(r"<\|open\|>(?!think|response|message)",),
        tag=(r"<\|open\|>",),
        end_tag=(r"<\|close\|>",),
        think=(r"<\|open\|>think<\|sep\|>",),
        end_think=(r"<\|close\|>think<\|sep\|>",),
        head=(r"<\|open\|>(?:response|message[^<>]{0,40})<\|sep\|>",),  # <|open|>response<|sep|>
    ),
    "gpt-oss, with its tokens or without": Family(
        call=(
            # <|channel|>commentary to=functions.search
            r"(?:<\|channel\|>)?(?:commentary to=|(?:analysis )?to=functions)",
            r"(?:\Acommentary|<\|channel\|>\w*+)(?: to?|\s*)\Z",  # the same, cut off
        ),
        glue=(
            r"<\|(?:channel|constrain|message)\|>",
            r"(?:commentary|analysis|json|code)(?=[\s<{]|json)",  # the json of json{"query": ...}
        ),
        think=(
            r"<\|channel\|>analysis<\|message\|>",
            r"\Aanalysis(?=[A-Z])",  # analysisThe user asks
        ),
        end_think=(
            r"<\|end\|>(?=<\|start\|>assistant)",
            r"assistant(?:final|(?=commentary| to=))",  # assistantfinalIt is 42.
        ),
        head=(r"<\|channel\|>final<\|message\|>",),
    ),
    "Gemma": Family(
        call=(
            "<start_function_call>",
            r"<call>(?=[^<>{]{1,80}\{)",  # <call>search{
        ),
        lead=("(?<![A-Za-z])call:",),
        glue=("call:",),
        think=(r"<\|channel>thought",),
        end_think=(r"<channel\|>",),
    ),
    "Mistral": Family(
        call=(r"\[TOOL_CALLS\]",),
        glue=(r"\[CALL_ID\]\w*+", r"\[ARGS\]"),
        think=(r"\[THINK\]",),
        end_think=(r"\[/THINK\]",),
    ),
    "Cohere": Family(
        call=(r"<\|START_ACTION\|>",),
        think=(r"<\|START_THINKING\|>",),
        end_think=(r"<\|END_THINKING\|>",),
        head=(r"<\|START_(?:TEXT|RESPONSE)\|>",),
    ),
    "Llama, InternLM, Doubao, Apertus, Phi": Family(
        call=(
            r"<\|(?:python_tag|python_start|action_start|FunctionCallBegin|tools_prefix)\|>",
            r"\bfunctools(?=\[)",  # functools[{"name": ...}]
        ),
        glue=(r"<\|plugin\|>",),
    ),
    # <|assistant|>search, with the arguments on the next line
    "ChatGLM3": Family(call=(r"<\|assistant\|>(?=\w++\n[{`])",)),
    # [Calling the tool search with input: {"query": "owls"}]
    "A call narrated in brackets": Family(
        lead=(rf"[\[【]{_CALLING}(?: the)? ?(?i:tool|function|工具|函数)?[:： ]*+",),
        glue=(r"(?:[,，]|with\b|tool\b)", r"(?:arg\w*+|param\w*+|input|参数)[:： ]"),
    ),
}


def spelled(part: Part) -> str:
    """A pattern for that part as any family spells it. It may stand in a verbose pattern."""
    spellings = (spelling for family in FAMILIES.values() for spelling in getattr(family, part))
    return f"(?-x:{'|'.join(spellings)})"
