# A stand-alone bundle, in dist/netbrew/, and on macOS dist/Netbrew.app too:
#     uv run --group tools pyinstaller packaging/netbrew.spec
import plistlib
import shutil
import sys
from importlib import metadata
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

here = Path(SPECPATH)
root = here.parent
packages = ["netbrew", "netbrew_app", "netbrew_resources"]
icon = root / "resources/netbrew_resources/netbrew.svg"
licences = [root / "LICENSE", root / "THIRD_PARTY_NOTICES.md"]
is_mac = sys.platform == "darwin"


def icon_picture():
    """PyInstaller makes an .icns of a PNG, but not of an SVG."""
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader, path = QImageReader(str(icon)), str(Path(workpath, "netbrew.png"))
    reader.setScaledSize(QSize(1024, 1024))
    if not reader.read().save(path):
        raise OSError(f"The icon cannot be drawn: {reader.errorString()}")
    return path


analysis = Analysis(
    [str(root / "app" / "netbrew_app" / "__main__.py")],
    pathex=[str(root / folder) for folder in ("engine", "app", "resources")],
    # Layers, kernels and subcommands are found by name, which PyInstaller cannot see.
    module_collection_mode={"netbrew.kernels.reference": "pyz+py"},  # the inspector shows its text
    hiddenimports=[module for package in packages for module in collect_submodules(package)],
    datas=[
        *(entry for package in packages for entry in collect_data_files(package)),
        (str(root / "docs" / "*.md"), "netbrew_resources/manual"),
        (str(root / "docs" / "images"), "netbrew_resources/manual/images"),
        *((str(licence), ".") for licence in licences),  # an .app travels without its folder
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
    # The subcommands need one on Windows. On macOS it would keep the app out of the Dock.
    console=not is_mac,
    hide_console="hide-early" if sys.platform == "win32" else None,
)
folder = COLLECT(program, analysis.binaries, analysis.datas, name="netbrew")

if is_mac:
    BUNDLE(
        folder,
        name="Netbrew.app",
        icon=icon_picture(),
        bundle_identifier="org.netbrew.Netbrew",
        version=metadata.version("netbrew"),
        info_plist=plistlib.loads((here / "macos" / "Info.plist").read_bytes()),
    )

# Beside the program, where people look, and not among its libraries.
extras = list(licences)
if sys.platform == "linux":
    extras += [*(here / "linux").iterdir(), icon]
for extra in extras:
    shutil.copy(extra, Path(DISTPATH, "netbrew"))
