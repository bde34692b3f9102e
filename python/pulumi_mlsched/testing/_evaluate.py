"""Asks `mlsched evaluate`, which holds every rule."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Literal

from .. import _program

_VERSION = 1


@dataclass(frozen=True, repr=False)
class Finding:
    """A finding of a review, or a diagnostic of a preview."""

    code: str
    severity: Literal["error", "warning"]
    message: str
    resource: str | None = None
    """The name of the resource that it is shown on."""
    first: datetime | None = None
    """When it first happens, in UTC. A diagnostic has no time."""

    def __repr__(self) -> str:
        where = f"{self.resource}: " if self.resource else ""
        when = f" First at {self.first:%Y-%m-%d %H:%M} UTC." if self.first else ""
        return f"{where}{self.message}{when}"


class InvalidProgramError(Exception):
    """A preview would refuse the program, or the test must give a value. `diagnostics` has every error."""

    def __init__(self, diagnostics: Sequence[Finding]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(repr, self.diagnostics))


def finding_of(reported: Mapping[str, Any]) -> Finding:
    first = datetime.fromtimestamp(reported["first"] * 60, timezone.utc) if "first" in reported else None
    return Finding(reported["code"], reported["severity"], reported["message"], reported.get("resource"), first)


def ask(question: str, request: Mapping[str, object]) -> dict[str, Any]:
    __tracebackhide__ = True
    text = json.dumps({"version": _VERSION, "ask": question, **request})
    answer: dict[str, Any] = json.loads(_program.run("evaluate", given=text))
    if "errors" in answer:
        raise InvalidProgramError([finding_of(each) for each in answer["errors"]])
    return answer
