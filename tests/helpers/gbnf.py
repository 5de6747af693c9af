"""Two ways to try a grammar: match text against it, and let the real llama.cpp sample under it."""

import json
import secrets

import regex
import xllamacpp

from react_agent.protocols import grammar as grammars
from tests.helpers.tiny_model import write_tiny_model

_PIECE = regex.compile(r'"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|[a-z][a-z0-9-]*| ')


def allows(grammar, text):
    """GBNF is a regular expression with named rules, which the `regex` package has too."""

    def translate(match):
        piece = match[0].strip()
        if piece.startswith('"'):
            return f"(?:{regex.escape(json.loads(piece))})"
        return f"(?&{piece.replace('-', '_')})" if piece[:1].isalpha() else piece

    rules = [line.split(" ::= ", 1) for line in grammar.strip().split("\n")]
    groups = [f"(?<{name.replace('-', '_')}>{_PIECE.sub(translate, body)})" for name, body in rules]
    return regex.fullmatch(f"(?(DEFINE){''.join(groups)})(?&root)", text) is not None


class Llama:
    def __init__(self, folder):
        params = xllamacpp.CommonParams()
        params.model.path = str(write_tiny_model(folder / "tiny.gguf"))
        params.n_ctx, params.verbosity, params.api_keys = 4096, 0, [secrets.token_hex()]
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
        self._server = xllamacpp.Server(params)

    def accepts(self, grammar):
        return "error" not in self._complete(grammar, n_predict=1)

    def sample(self, grammar, seed):
        """A whole random reply, or None if it ran on. It leans towards whatever ends a value."""
        bias = [
            [text, weight] for text, weight in [('"', 3), ("\n", 4), ("<|im_end|>", 4), ("\\", 2)]
        ]
        options = {"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0, "logit_bias": bias}
        reply = self._complete(grammar, n_predict=1000, seed=seed, **options)
        choice = reply["choices"][0]
        return choice["text"] if choice["finish_reason"] == "stop" else None

    def _complete(self, grammar, **options):
        return self._server.handle_completions({"prompt": "a", "grammar": grammar, **options})


def _allowed(tools):
    return [grammars.Allowed(tool, tool.parameters) for tool in tools]


def react_grammar(tools, **options):
    return grammars.react_grammar(_allowed(tools), thought=grammars.Thought(), **options)


def plan_grammar(tools, **options):
    return grammars.plan_grammar(_allowed(tools), **options)
