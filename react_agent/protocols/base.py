"""What the protocols share: turning a run's moves into chat messages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any, ClassVar

from react_agent.prompts import Prompts, verbatim
from react_agent.protocols.choice import Choice, Cue, Offer
from react_agent.protocols.grammar import Allowed
from react_agent.protocols.messages import assistant, size_of, user
from react_agent.protocols.parser import PlainReader
from react_agent.protocols.parser.restoring import Restorer
from react_agent.protocols.quoting import defuse, defuse_data, quote
from react_agent.providers.backend import Message, Request
from react_agent.run.examples import example_from
from react_agent.run.history import Exchange
from react_agent.run.reading import Call, Problem, Reader, Reading
from react_agent.run.records import Observed
from react_agent.run.state import Move
from react_agent.support import exact_json
from react_agent.support.content import Content, as_text, joined, rewritten
from react_agent.support.text import fits, head, tail
from react_agent.toolkit.listing import Listing, listing_of
from react_agent.toolkit.output import Output
from react_agent.toolkit.parameters import takes_date
from react_agent.toolkit.roles import Role, role_of
from react_agent.toolkit.schema import Schema, flatten, properties_of, required_of
from react_agent.toolkit.signature import shape
from react_agent.toolkit.tool import schema_in
from react_agent.toolkit.toolbox import Toolbox

# A reply that could not be used is shown again only so that the correction makes sense.
_ECHO_TOKENS = 200
_CALENDAR_DAYS = 14
_LABEL_TOKENS = 40  # for the call that heads one of several results


@dataclass
class Protocol:
    """One run's way of speaking to its model. A subclass is one format, such as ReAct."""

    name: ClassVar[str]  # also that of its system prompt's template
    reader_class: ClassVar[type[PlainReader]] = PlainReader
    stop: ClassVar[tuple[str, ...]] = ()
    is_native: ClassVar[bool] = False  # calls are sent apart from the text, each with an id

    prompts: Prompts
    tools: Toolbox
    small: bool  # the profile for small models is in use
    takes_grammar: bool  # the model can be held to a grammar
    output: Output | None = field(default=None, kw_only=True)
    _grammars: dict[Choice, str | None] = field(default_factory=dict, init=False)
    _schemas: list[dict[str, Any]] | None = field(default=None, init=False)

    @staticmethod
    def check_tools(tools: Toolbox) -> None:
        """Raise a `UsageError` if this protocol cannot offer one of the tools."""

    def offer(self, tools: Toolbox) -> None:
        """Offer these from now on. The opening stays as it is, so the prompt's prefix holds."""
        self.tools = tools
        self._grammars.clear()
        self._schemas = None

    def reader(self, *, thinks: bool, restorer: Restorer) -> Reader:
        return self.reader_class(self.tools, thinks=thinks, restorer=restorer)

    def reply(self, reading: Reading) -> str:
        """An earlier reply's calls or its answer, as the model should have written them."""
        return reading.answer or ""

    def grammar(
        self, tools: Sequence[Allowed], choice: Choice, output: Schema | None
    ) -> str | None:
        """A grammar for one reply in this format, if the format has one."""
        return None

    def grammar_for(self, choice: Choice) -> str | None:
        if not self.takes_grammar:
            return None
        if choice not in self._grammars:
            if choice.offers is None:
                tools = [Allowed(tool, tool.parameters) for tool in self.tools]
            else:
                tools = list(map(self._allowed, choice.offers))
            output = self.output.schema if self.output else None
            self._grammars[choice] = self.grammar(tools, choice, output)
        return self._grammars[choice]

    def cue(self, name: Cue, about: str = "") -> str:
        """A thought, or the start of one, that is put in a small model's mouth."""
        return self.render("cue", cue=name, about=" ".join(re.findall(r"[^\W_]+", about))[:60])

    def demand(self, choice: Choice) -> str:
        """The words that ask for what the choice allows. Most choices need none."""
        # A grammar enforces a cue without a word, which keeps the prompt cached.
        if not choice.demand or (choice.cue and self.grammar_for(choice)):
            return ""
        return self.render(
            "choice",
            choice=defuse(choice.demand),
            cue=self.cue(choice.cue, choice.about) if choice.cue else "",
            leads=_shown([offer.as_call() for offer in choice.offers or ()]),
        )

    def dated(self, today: str) -> str:
        """What the model is told of the day. A small one cannot count days, so gets a calendar."""
        day = date.fromisoformat(today)
        has_calendar = self.small and any(map(takes_date, self.tools.everything))
        coming = [day + timedelta(n + 1) for n in range(_CALENDAR_DAYS if has_calendar else 0)]
        return self.render("today", today=day, coming=coming)

    def request(self, messages: Sequence[Message], choice: Choice, *, use_stop: bool) -> Request:
        stop = self.stop if use_stop else ()
        return Request(messages, stop=stop, grammar=self.grammar_for(choice))

    def opening(self, instructions: str, examples: Sequence[Exchange], room: int) -> list[Message]:
        """The system prompt, the built-in examples and the user's. Each set gets `room` tokens."""
        tools = defuse_data([each.variables for each in self._listings()])
        has_lookups = any(tool.read_only for tool in self.tools)
        system = self.render(
            self.name, tools=tools, has_lookups=has_lookups, instructions=defuse(instructions)
        )
        messages: list[Message] = [{"role": "system", "content": system}]
        # Native calls need no teaching, since the model was trained on them.
        if self.small and self.tools and not self.is_native:
            data = self.prompts.data("examples")
            built_in = (example_from(each, "An entry of examples.jinja") for each in data)
            messages += self._examples(built_in, room)
            messages.append(user(self.render("real_tools", tools=tools)))
        usable = (example for example in examples if example.tools <= set(self.tools.names))
        if own := self._examples(usable, room):
            messages += [*own, user(self.render("real_question"))]
        return messages

    def exchange(self, exchange: Exchange, *, key: str) -> list[Message]:
        """An earlier question and what came of it."""
        # Several vendors refuse an empty message, and a chat that opens with the assistant.
        messages = [self.question(exchange.content if exchange.question.strip() else "...")]
        for index, move in enumerate(exchange.moves):
            messages += self.move_messages(move, exchange.question, key=f"{key}_{index}")
        if unfinished := exchange.unfinished:
            call = self._clip(unfinished.call, _ECHO_TOKENS)
            note = self.render("unfinished", how=unfinished.how, call=call)
            messages.append(assistant(self.reply(Reading(answer=note))))
        return messages

    @property
    def schemas(self) -> list[dict[str, Any]]:
        """The tools as the model is shown them."""
        if self._schemas is None:
            self._schemas = defuse_data([each.schema for each in self._listings()])
        return self._schemas

    def tokens_for_tools(self) -> int:
        return sum(each.tokens(is_native=self.is_native) for each in self._listings())

    def question(self, content: Content) -> Message:
        def render(text: str) -> str:
            return self.render("question", question=verbatim(quote(text)))

        return user(rewritten(content, render))

    def asked(self, content: Content) -> Message:
        """The run's own question, and the shape that its answer must have."""
        message = self.question(content)
        if not self.output:
            return message
        short = shape(defuse_data(self.output.schema))
        wanted = self.render(
            "output", has_tools=bool(self.tools), shape=short.line, notes=short.notes
        )
        return user(joined(message["content"], quote(wanted)))

    def without_images(self, content: Content) -> str:
        return as_text(content, self.render("image"))

    def move_messages(
        self, move: Move, question: str, *, key: str, leads: Sequence[Call] = ()
    ) -> list[Message]:
        """A reply and what came of it.

        `key` is unique to the move. `leads` are calls to try next.
        """
        messages = self._reply_and_results(move, question, key, leads)
        if left := move.steps_left:
            messages.append(user(self.render("steps_left", count=left.count, few=left.are_few)))
        return messages

    def calls(self, reading: Reading, observations: Sequence[str], key: str) -> list[Message]:
        """The messages for a reply's calls, and for their results."""
        return [assistant(self.reply(reading)), user("\n\n".join(observations))]

    def render(self, template: str, /, **variables: Any) -> str:
        return self.prompts.render(template, protocol=self.name, small=self.small, **variables)

    def _listings(self) -> list[Listing]:
        return [listing_of(tool, self.prompts.language) for tool in self.tools]

    def _reply_and_results(
        self, move: Move, question: str, key: str, leads: Sequence[Call]
    ) -> list[Message]:
        reading = move.reading
        if reading.problem:
            return self._rejected(reading.said, reading.problem)
        if reading.answer is not None:
            return [assistant(self.reply(reading))]
        count = len(reading.calls)
        observations = []
        for number, (call, result) in enumerate(move.finished, 1):
            is_last = number == count  # What to do next is said once, after the last result.
            observation = self._observation(
                call,
                result,
                label=label_of(call) if count > 1 and not self.is_native else "",
                leads=leads if is_last else (),
                question=question if is_last and self.small else "",
            )
            observations.append(observation)
        if reading.has_dropped_calls and observations:
            observations[-1] += f"\n\n{self.render('dropped')}"
        return self.calls(reading, observations, key)

    def _rejected(self, said: str, problem: Problem) -> list[Message]:
        """A reply that could not be used, and the correction."""
        echo = self._clip(said, _ECHO_TOKENS).strip()
        return [assistant(echo or "..."), user(self._correction(problem))]

    def _allowed(self, offer: Offer) -> Allowed:
        """With held values, a tool has only its required parameters."""
        tool = self.tools.names[offer.tool]
        root = tool.parameters
        if not offer.values:
            return Allowed(tool, root)
        schema = flatten(root, root)
        required = {name: properties_of(schema).get(name, True) for name in required_of(schema)}
        held = {name: {"enum": list(values)} for name, values in offer.values}
        properties = required | held
        return Allowed(tool, schema | {"properties": properties, "required": list(properties)})

    def _observation(
        self,
        call: Call,
        result: Observed,
        *,
        label: str,
        leads: Sequence[Call],
        question: str,
    ) -> str:
        """One call's result. A small model's template is also given the `question`."""
        if call.problem:
            text = self._correction(call.problem)
            if not label:
                return text
        elif result.withheld:
            text = self.render("withheld")
        else:
            text = quote(result.text)
        return self.render(
            "observation",
            call=label,
            outcome="error" if call.problem else result.outcome,
            text=verbatim(text),
            leads=_shown(leads),
            looping=result.looping,
            edited=call.edited,
            question=question and quote(self._clip(question, _ECHO_TOKENS)),
        )

    def _examples(self, examples: Iterable[Exchange], room: int) -> list[Message]:
        """The messages of those examples that fit in `room` tokens."""
        messages: list[Message] = []
        for index, example in enumerate(examples):
            moves = list(map(self._with_short_results, example.moves))
            shown = self.exchange(replace(example, moves=moves), key=f"e{index}")
            size = size_of(shown)
            if size <= room:
                messages += shown
                room -= size
        return messages

    def _with_short_results(self, move: Move) -> Move:
        results = [replace(each, text=self._clip(each.text, _ECHO_TOKENS)) for each in move.results]
        return replace(move, results=results)

    def _correction(self, problem: Problem) -> str:
        tool = self.tools.names.get(problem.tool)
        text = self.render(
            "correction",
            kind=problem.kind,
            name=problem.tool[:100],
            detail=problem.detail,
            names=[each.name for each in self.tools if role_of(each) is not Role.READER],
            similar=self.tools.similar_to(problem.tool) if problem.kind == "unknown_tool" else [],
            changes=bool(tool and not tool.read_only),
            parameters=tool and schema_in(tool, self.prompts.language)["parameters"],
        )
        return quote(self._clip(text, 2 * _ECHO_TOKENS))

    def _clip(self, text: str, room: int) -> str:
        """Keep the start and a little of the end, where totals and errors stand."""
        if fits(text, room):
            return text
        start = head(text, room - room // 5)
        end = tail(text, room // 5)
        count = len(text) - len(start) - len(end)
        return f"{start}\n{self.render('omitted', what='characters', count=count)}\n{end}"


def label_of(call: Call) -> str:
    """What ties one of several results to its call, where no id does."""
    whole = f"{call.tool} {exact_json.dumps(call.args)}"
    start = head(whole, _LABEL_TOKENS)
    return quote(whole if start == whole else f"{start}…")


def _shown(leads: Sequence[Call]) -> list[dict[str, Any]]:
    return defuse_data([{"tool": lead.tool, "args": lead.args} for lead in leads])
