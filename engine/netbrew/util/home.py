"""The user's folders: the platform's own, or all under NETBREW_HOME if that is set."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import platformdirs


def settings_folder() -> Path:
    return _folder("settings", platformdirs.user_config_path)


def cache_folder() -> Path:
    """For whatever can be made again, such as compiled kernels."""
    return _folder("cache", platformdirs.user_cache_path)


def data_folder() -> Path:
    return _folder("data")


def projects_folder() -> Path:
    """Where the window suggests that a new project go: somewhere that the user will find."""
    return _folder("projects", lambda *_: platformdirs.user_documents_path() / "Netbrew")


def runs_folder() -> Path:
    """For the runs of nets that were never saved."""
    return _folder("runs")


def recovery_folder() -> Path:
    return _folder("recovery")


def logs_folder() -> Path:
    return _folder("logs", platformdirs.user_log_path)


def _folder(
    name: str, platform_folder: Callable[[str, Literal[False]], Path] | None = None
) -> Path:
    """Only names the folder: whoever writes there creates it."""
    if home := os.environ.get("NETBREW_HOME"):
        return Path(home).expanduser().absolute() / name
    if platform_folder is not None:
        return platform_folder("netbrew", False)
    return platformdirs.user_data_path("netbrew", False) / name
