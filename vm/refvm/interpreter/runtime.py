"""What running code and the tiers need of their machine, so that none of them imports it."""

from collections.abc import Callable
from itertools import repeat
from types import CodeType
from typing import Any, ClassVar, Protocol

from ..dialects.dialect import Dialect
from ..proof import Proof


class Runtime(Protocol):
    dialect: ClassVar[Dialect]
    proof: Proof
    table: list[Callable[..., Any]]
    fuel: "repeat[None]"
    budget: int | None
    fault: str
    settings: Any
    cache: Any
    tier: Any
    hooks: Any
    watch: Any

    def abstain(self, reason: str) -> None: ...
    def halt(self, reason: str) -> None: ...
    def set_hooks(self, hooks: Any) -> None: ...
    def load(self, original: CodeType) -> tuple[CodeType, int]: ...
    def stub_for(self, code: CodeType) -> CodeType: ...
    def loaded_code(self) -> list[CodeType]: ...
