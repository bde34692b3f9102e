"""Finds a Pulumi project's program and config, and runs the program as Pulumi's language host does."""

import contextlib
import json
import os
import re
import runpy
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pulumi
import yaml


class _Loader(yaml.SafeLoader):
    """By default, PyYAML reads 17:00 as a number and "no" as False. Pulumi reads both as text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _tag, _pattern in {
    "bool": "true|True|TRUE|false|False|FALSE",
    "null": "null|Null|NULL|~|",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?\d+\.\d+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def _file(folder: Path, stem: str) -> Path | None:
    return next((path for end in ("yaml", "yml", "json") if (path := folder / f"{stem}.{end}").is_file()), None)


def _read(file: Path | None) -> dict[str, Any]:
    return (file and yaml.load(file.read_bytes(), _Loader)) or {}


def _has_secret(value: object) -> bool:
    if isinstance(value, dict):
        return list(value) == ["secure"] or any(map(_has_secret, value.values()))
    return isinstance(value, list) and any(map(_has_secret, value))


def _merged(under: object, over: object) -> object:
    if not isinstance(under, dict) or not isinstance(over, dict):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


@dataclass(frozen=True)
class Project:
    name: str
    root: Path
    program: Path | Callable[[], object]
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def at(cls, given: str | os.PathLike[str]) -> "Project":
        path = Path(given).resolve()
        if not path.exists():
            raise FileNotFoundError(f"There is no {path}. Give the folder of Pulumi.yaml, or the program's file.")
        file = next(filter(None, (_file(folder, "Pulumi") for folder in (path, *path.parents))), None)
        settings = _read(file)
        program = (path / settings.get("main", "")).resolve() if file and file.parent == path else path
        program = program / "__main__.py" if program.is_dir() else program
        if program.suffix != ".py" or not program.is_file():
            raise FileNotFoundError(f"There is no program {program}. Give the folder of Pulumi.yaml, or a .py file.")
        return cls(settings.get("name", "project"), file.parent if file else program.parent, program, settings)

    def config(self, stack: str | None, given: Mapping[str, object]) -> dict[str, str]:
        """The project's defaults, then the stack's file without its secrets, then the test's values."""
        defaults = {
            key: value.get("value", value.get("default")) if isinstance(value, dict) else value
            for key, value in (self.settings.get("config") or {}).items()
        }
        of_stack: dict[str, object] = {}
        if stack is not None and isinstance(self.program, Path):
            folder = self.root / self.settings.get("stackConfigDir", "")
            file = _file(folder, f"Pulumi.{stack}")
            if file is None and not given:
                raise FileNotFoundError(f"There is no Pulumi.{stack}.yaml in {folder}. Check the name, or give config.")
            of_stack = {
                key: value for key, value in (_read(file).get("config") or {}).items() if not _has_secret(value)
            }

        def named(values: Mapping[str, object]) -> dict[str, object]:
            return {key if ":" in key else f"{self.name}:{key}": value for key, value in values.items()}

        under = named(defaults)
        values = under | {key: _merged(under.get(key), value) for key, value in named(of_stack).items()} | named(given)
        return {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in values.items()
            if value is not None
        }

    @contextlib.contextmanager
    def prepared(self) -> Iterator[Callable[[], object]]:
        """Gives a file the folder and the imports of a new process. An import can declare resources."""
        program = self.program
        if not isinstance(program, Path):
            yield program
            return
        folder, path, modules = Path.cwd(), sys.path[:], _take_own_modules(self.root)
        try:
            os.chdir(program.parent)
            sys.path.insert(0, str(program.parent))
            yield lambda: runpy.run_path(str(program), run_name="__main__")
        finally:
            os.chdir(folder)
            sys.path[:] = path
            _take_own_modules(self.root)
            sys.modules.update(modules)


def _take_own_modules(root: Path) -> dict[str, Any]:
    """Removes the project's own modules from Python's cache, and returns them."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    installed.append(str(Path(pulumi.__file__).parent.parent))
    # A virtual environment is often inside the project.
    outside = tuple(f"{Path(each).resolve()}{os.sep}" for each in installed)

    def is_own(module: object) -> bool:
        # `getattr` would load a module that is imported lazily.
        file = object.__getattribute__(module, "__dict__").get("__file__") if isinstance(module, type(sys)) else None
        if not isinstance(file, str) or file.startswith(outside):
            return False
        path = Path(file).resolve()
        return path.is_relative_to(root) and not str(path).startswith(outside)

    names = [name for name, module in list(sys.modules.items()) if name != "__main__" and is_own(module)]
    return {name: sys.modules.pop(name) for name in names}
