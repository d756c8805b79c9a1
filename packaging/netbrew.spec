# A stand-alone bundle, in dist/netbrew/:  uv run pyinstaller packaging/netbrew.spec
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

here = Path(SPECPATH)
root = here.parent
packages = ["netbrew", "netbrew_app", "netbrew_resources"]

analysis = Analysis(
    [str(root / "app" / "netbrew_app" / "__main__.py")],
    pathex=[str(root / folder) for folder in ("engine", "app", "resources")],
    # Layers, kernels and subcommands are found by name, which PyInstaller cannot see.
    hiddenimports=[module for package in packages for module in collect_submodules(package)],
    datas=[
        *(entry for package in packages for entry in collect_data_files(package)),
        (str(root / "docs" / "*.md"), "netbrew_resources/manual"),
        (str(root / "docs" / "images"), "netbrew_resources/manual/images"),
        *copy_metadata("netbrew", recursive=True),  # for the libraries' licences
        *copy_metadata("onnx", recursive=True),
        *copy_metadata("onnxruntime", recursive=True),
    ],
    excludes=["tkinter", "pytest", "hypothesis", "mypy", "grpc", "grpc_tools", "PySide6.QtQml"],
)
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="netbrew",
    console=True,  # the subcommands need one
    hide_console="hide-early" if sys.platform == "win32" else None,
)
COLLECT(program, analysis.binaries, analysis.datas, name="netbrew")

# Beside the program, where people look, and not among its libraries.
extras = [root / "LICENSE", root / "THIRD_PARTY_NOTICES.md"]
if sys.platform == "linux":
    extras += [*(here / "linux").iterdir(), root / "resources/netbrew_resources/netbrew.svg"]
for extra in extras:
    shutil.copy(extra, Path(DISTPATH, "netbrew"))
