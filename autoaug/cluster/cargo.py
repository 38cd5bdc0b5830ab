"""What a worker needs and may not have: the user's own code, and models from local folders."""

import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import ray
from ray import cloudpickle

from autoaug.models import COPIED_FOLDERS
from autoaug.ops import OPERATIONS, Operation

# Weights in formats that are never loaded, and often half of a downloaded folder.
_UNUSED = (".onnx", ".h5", ".msgpack", ".ot", ".pt", ".pth")


@dataclass(frozen=True)
class Cargo:
    """`own_modules` names the user's modules, whose code travels with whatever refers to it."""

    own_modules: frozenset[str]
    folders: dict[str, dict[str, Any]]

    @classmethod
    def packed(cls, models: Iterable[str], trainer: Any) -> Self:
        code = [trainer, getattr(trainer, "func", None)]
        code += [part for op in _own_operations().values() for part in (op.function, op.learn, op.pick)]
        modules = frozenset(filter(_is_own, (getattr(part, "__module__", "") for part in code)))
        folders = {
            model: {
                file.name: ray.put(file.read_bytes())
                for file in Path(model).iterdir()
                if file.is_file() and file.suffix not in _UNUSED
            }
            for model in models
            if Path(model).is_dir()
        }
        return cls(modules, folders)

    def pickled(self, value: Any) -> bytes:
        with _by_value(self.own_modules):
            return cloudpickle.dumps(value)

    def operations(self) -> bytes:
        return self.pickled(_own_operations())

    def unpack(self, operations: bytes, scratch: Path) -> None:
        """On a worker."""
        OPERATIONS.update(cloudpickle.loads(operations))
        for n, (model, files) in enumerate(self.folders.items()):
            (folder := scratch / str(n)).mkdir()
            for name, content in files.items():
                (folder / name).write_bytes(ray.get(content))
            COPIED_FOLDERS[model] = str(folder)


def _own_operations() -> dict[str, Operation]:
    return {name: op for name, op in OPERATIONS.items() if not op.function.__module__.startswith("autoaug.")}


def _is_own(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    installed = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
    return bool(file) and not module.startswith("autoaug.") and not str(file).startswith(installed)


@contextmanager
def _by_value(names: Iterable[str]) -> Iterator[None]:
    modules = [sys.modules[name] for name in names]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
