"""What a model is wanted for, which decides how it is converted and run."""

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from react_agent.providers.local.convert import Conversion

PACKAGES = ("xllamacpp", "huggingface_hub", "gguf", "safetensors", "ml_dtypes")
"""What the `local` extra brings."""


class Purpose(StrEnum):
    CHAT = "chat"
    EMBEDDING = "embedding"

    @property
    def quant(self) -> str:
        """What safetensors are converted to. An embedding model is too small to need 4 bits."""
        return "Q4_0" if self is Purpose.CHAT else "Q8_0"

    @property
    def conversion(self) -> "type[Conversion]":
        from react_agent.providers.local.convert_chat import ChatConversion
        from react_agent.providers.local.convert_embedding import EmbeddingConversion

        return ChatConversion if self is Purpose.CHAT else EmbeddingConversion
