"""Pulumi gives a function its secret arguments in the clear, so the plugin's errors would show them."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

from pulumi import Output

_HIDDEN = "The details are hidden, because an argument is secret. Look up the code in docs/diagnostics.md."


def _keeping_secrets(generated: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Output[Any]]:
    @functools.wraps(generated)
    def call(*args: Any, **kwargs: Any) -> Output[Any]:
        arguments = dict(inspect.signature(plain).bind(*args, **kwargs).arguments)
        opts = arguments.pop("opts", None)
        given: Output[dict[str, Any]] = Output.from_input(arguments)

        def with_secrets(values: dict[str, Any]) -> Any:
            try:
                return plain(**values, opts=opts)
            except Exception as error:
                codes = " ".join(re.findall(r"\[[a-z-]+\]$", str(error), re.MULTILINE))
                raise RuntimeError(f"{plain.__name__} failed. {_HIDDEN} {codes}") from None

        def choose(is_secret: bool) -> Any:
            return given.apply(with_secrets) if is_secret else generated(*args, **kwargs)

        secrecy: Any = given.is_secret()
        return Output.from_input(secrecy).apply(choose)

    return call


def keep_secrets(package: dict[str, Any]) -> None:
    """Replaces each `..._output` function among the package's names."""
    for name, generated in list(package.items()):
        if name.endswith("_output"):
            package[name] = _keeping_secrets(generated, package[name.removesuffix("_output")])
