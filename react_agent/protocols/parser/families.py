"""How each model family spells its calls and its reasoning. A new family is one row."""

from typing import NamedTuple


class Family(NamedTuple):
    """Regular expressions, for whatever a family writes that no row before it has."""

    call: str = ""  # opens a call
    lead: str = ""  # is also ordinary text, so it opens a call only before an offered tool's name
    glue: str = ""  # stands before the name, or between that and the arguments
    tag: str = ""  # stands for the "<" of a tag
    end_tag: str = ""  # stands for "</"
    think: str = ""
    end_think: str = ""
    head: str = ""  # opens the model's own turn, or its answer


_DSML = r" ?[|｜]{1,2} ?DSML ?[|｜]{1,2} ?"
_MINIMAX = r"\]<\]minimax\[>\[ ?"
_THINK = r"(?:\w{1,8}[:_])?(?i:think(?:ing)?)(?::\w{1,20})?>"

FAMILIES = {
    "Hermes, Qwen, GLM, Hunyuan, MiniCPM, Seed, LongCat, ERNIE and others in XML": Family(
        call=r"<(?!end)(?:\w{1,10}[:|_])?(?i:tool_?calls?|function_calls?|tool_use)(?::\w{1,20})?(?=>| \w+=)"
        r"|<(?:\w{1,10}:)?(?:invoke(?=\s)|function(?==| name))",
        glue=r"<tool_sep(?::\w{1,20})?>|</\w{1,20}>(?=\s*+<(?:arg|param|input))",
        think=f"<{_THINK}",
        end_think=f"</{_THINK}",
    ),
    "DeepSeek V3, Step, Kimi K2, Granite and others in tokens": Family(
        call=r"(?:function)?<[|｜]tool[▁_](?:sep|calls?(?:[▁_]section)?(?:[▁_](?:begin|start))?)[|｜]?>",
        glue=r"<[|｜]tool[▁_](?:sep|call_argument_begin)[|｜]>",
        think="◁think▷",
        end_think="◁/think▷",
    ),
    "DeepSeek's DSML": Family(call=f"<{_DSML}", tag=f"<{_DSML}", end_tag=f"</{_DSML}"),
    "MiniMax M3": Family(
        call=f"{_MINIMAX}<(?!/)", tag=f"{_MINIMAX}<", end_tag=f"{_MINIMAX}</", head=r"\]~b\]ai"
    ),
    "Kimi K3": Family(
        call=r"<\|open\|>(?!think|response|message)",
        tag=r"<\|open\|>",
        end_tag=r"<\|close\|>",
        think=r"<\|open\|>think<\|sep\|>",
        end_think=r"<\|close\|>think<\|sep\|>",
        head=r"<\|open\|>(?:response|message[^<>]{0,40})<\|sep\|>",
    ),
    "gpt-oss, with its tokens or without": Family(
        call=r"(?:<\|channel\|>)?(?:commentary to=|(?:analysis )?to=functions)"
        r"|(?:\Acommentary|<\|channel\|>\w*+)(?: to?|\s*)\Z",
        glue=r"<\|(?:channel|constrain|message)\|>|(?:commentary|analysis|json|code)(?=[\s<{]|json)",
        think=r"<\|channel\|>analysis<\|message\|>|\Aanalysis(?=[A-Z])",
        end_think=r"<\|end\|>(?=<\|start\|>assistant)|assistant(?:final|(?=commentary| to=))",
        head=r"<\|channel\|>final<\|message\|>",
    ),
    "Gemma": Family(
        call=r"<start_function_call>|<call>(?=[^<>{]{1,80}\{)",
        lead="(?<![A-Za-z])call:",
        glue="call:",
        think=r"<\|channel>thought",
        end_think=r"<channel\|>",
    ),
    "Mistral": Family(
        call=r"\[TOOL_CALLS\]",
        glue=r"\[CALL_ID\]\w*+|\[ARGS\]",
        think=r"\[THINK\]",
        end_think=r"\[/THINK\]",
    ),
    "Cohere": Family(
        call=r"<\|START_ACTION\|>",
        think=r"<\|START_THINKING\|>",
        end_think=r"<\|END_THINKING\|>",
        head=r"<\|START_(?:TEXT|RESPONSE)\|>",
    ),
    "Llama, InternLM, Doubao, Apertus, Phi": Family(
        call=r"<\|(?:python_tag|python_start|action_start|FunctionCallBegin|tools_prefix)\|>|\bfunctools(?=\[)",
        glue=r"<\|plugin\|>",
    ),
    "ChatGLM3": Family(call=r"<\|assistant\|>(?=\w++\n[{`])"),
    "A call narrated in brackets": Family(
        lead=r"[\[【](?i:call(?:ing)?|invoking|tool[ _]call|(?:正在)?调用)(?: the)? ?"
        r"(?i:tool|function|工具|函数)?[:： ]*+",
        glue=r"(?:[,，]|with\b|tool\b)|(?:arg\w*+|param\w*+|input|参数)[:： ]",
    ),
}


def spelled(part: str) -> str:
    """A pattern for one part of `Family`, as any family spells it."""
    return f"(?:{'|'.join(filter(None, (getattr(family, part) for family in FAMILIES.values())))})"
