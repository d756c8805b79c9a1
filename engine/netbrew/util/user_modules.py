"""Imports the modules that lie beside a net, so that no project gets another's or a stale one."""

import importlib
import sys
import threading
from pathlib import Path
from types import ModuleType

_lock = threading.RLock()
_added: list[str] = []  # the last net's folder, which stays on the path for late imports
_stamps: dict[Path, tuple[int, int]] = {}  # of the files that were imported from it


def search_path() -> list[str]:
    """Python's own, without any net's folder."""
    return [entry for entry in sys.path if entry not in _added]


def import_beside(name: str, folder: Path | None) -> ModuleType:
    with _lock:
        own = search_path()
        wanted = [] if folder is None or str(folder) in own else [str(folder)]
        if wanted != _added or any(_stamp(file) != stamp for file, stamp in _stamps.items()):
            for each in _loaded():
                del sys.modules[each]
            _stamps.clear()
        _added[:], sys.path[:] = wanted, own + wanted
        importlib.invalidate_caches()
        module = importlib.import_module(name)
        _stamps.update({file: _stamp(file) for file in _loaded().values() if file.is_file()})
        return module


def _loaded() -> dict[str, Path]:
    """Those that were found directly in the added folder, and so not a venv's that lies below."""
    found = {}
    for name, module in list(sys.modules.items()) if _added else ():
        fields = vars(module) if isinstance(module, ModuleType) else {}
        top = Path(_added[0], name.partition(".")[0])
        place = fields.get("__file__") or next(iter(fields.get("__path__", ())), None)
        if place and (Path(place).is_relative_to(top) or Path(place) == top.with_suffix(".py")):
            found[name] = Path(place)
    return found


def _stamp(file: Path) -> tuple[int, int]:
    try:
        return (status := file.stat()).st_mtime_ns, status.st_size
    except OSError:
        return 0, 0
