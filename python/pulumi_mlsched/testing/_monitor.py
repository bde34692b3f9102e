"""Runs a program under Pulumi's mocks, as a preview of a new stack, and collects its mlsched resources."""

import asyncio
import contextvars
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from google.protobuf.json_format import MessageToDict
from pulumi import runtime
from pulumi.runtime.mocks import MockCallArgs, MockMonitor, MockResourceArgs, Mocks
from pulumi.runtime.proto.resource_pb2_grpc import ResourceMonitorStub
from pulumi.runtime.settings import SETTINGS

from ._evaluate import Finding, InvalidProgramError, ask

_PACKAGE = "mlsched:"
_PRESETS = "mlsched:index:getSchedulePresets"
_SCALE = "mlsched:index:scaleWithTraffic"

Presets = Mapping[str, Sequence[Mapping[str, object]]]


class _Fixed(Mocks):
    """Every function returns `result`."""

    def __init__(self, result: dict[str, Any]) -> None:
        self._result = result

    def call(self, args: MockCallArgs) -> Any:
        return self._result

    def new_resource(self, args: MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        return None, args.inputs


# An older Pulumi refuses a program with transforms unless the monitor is a stub.
class Monitor(MockMonitor, ResourceMonitorStub):
    """It reads the requests themselves, because `Mocks` get no sign of an input that is not known."""

    def __init__(self, mocks: Mocks | None, presets: Presets | None, now: int) -> None:
        super().__init__(mocks or _Fixed({}))
        self._has_mocks = mocks is not None
        self._presets = presets
        self._now = now
        self.declared: list[dict[str, object]] = []
        self.has_transforms = False

    def RegisterResource(self, request: Any) -> Any:
        response = super().RegisterResource(request)  # type: ignore[no-untyped-call]
        if not self._has_mocks:
            response.object.CopyFrom(request.object)
        is_ours = request.type.startswith(_PACKAGE)
        self.has_transforms |= bool(request.transforms) and (is_ours or not request.custom)
        if is_ours:
            # The reference is a URN, which ends in the name, and then an id.
            provider = {"provider": request.provider.split("::")[-2]} if request.provider else {}
            inputs = MessageToDict(request.object)
            self.declared.append({"type": request.type, "name": request.name, "inputs": inputs, **provider})
        return response

    def RegisterStackTransform(self, request: Any) -> Any:
        self.has_transforms = True

    def Invoke(self, request: Any) -> Any:
        token = request.tok
        if token == _PRESETS and self._presets is not None:
            presets = [{"name": name, "windows": list(map(dict, windows))} for name, windows in self._presets.items()]
            inputs: dict[str, Any] = {"presets": presets}
        elif token != _SCALE and (self._has_mocks or not token.startswith(_PACKAGE)):
            return super().Invoke(request)  # type: ignore[no-untyped-call]
        elif token == _PRESETS:
            message = "Only a server knows its presets. Give them with `presets`. [not-known]"
            raise InvalidProgramError([Finding("not-known", "error", message)])
        else:
            inputs = MessageToDict(request.args)
        result = ask("call", {"token": token, "inputs": inputs, "now": self._now})["result"]
        return MockMonitor(_Fixed(result)).Invoke(request)  # type: ignore[no-untyped-call]

    def run(self, declare: Callable[[], Any], project: str, root: str, stack: str, config: dict[str, str]) -> None:
        # Pulumi's mocks need an event loop in each worker thread, and would never close one that they made.
        loops: list[asyncio.AbstractEventLoop] = []

        def start_worker() -> None:
            loops.append(loop := asyncio.new_event_loop())
            asyncio.set_event_loop(loop)

        async def preview() -> None:
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(initializer=start_worker))
            # A failed program leaves futures that nobody reads. The exception itself is raised.
            asyncio.get_running_loop().set_exception_handler(lambda *_: None)
            runtime.reset_options(project=project, stack=stack, root_directory=root, preview=True)
            runtime.set_all_config(config, [])
            SETTINGS.monitor = self
            await runtime.run_in_stack(declare)

        # The test may have its own event loop and its own mocks, which Pulumi keeps in context variables.
        try:
            with ThreadPoolExecutor(1) as thread:
                thread.submit(contextvars.Context().run, asyncio.run, preview()).result()
        finally:
            for loop in loops:
                loop.close()
