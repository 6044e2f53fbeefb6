"""Checks the wheel that is named, which must also be installed. scripts/test_wheel runs this."""

import sys
import zipfile
from pathlib import Path

import russet

MOST_BYTES = 20_000_000
# The folder in which each bundled library has its licence, where that is not `lib` and its name.
PACKAGES = {"FLAC": "libflac", "jpeg": "libjpeg-turbo", "mp3lame": "lame", "mpg123": "mpg123"}
PACKAGES |= {"pcre2": "pcre2", "png16": "libpng", "vorbisenc": "libvorbis", "xxhash": "xxhash"}
PACKAGES |= {"z": "libzlib"}

wheel = Path(sys.argv[1])
assert wheel.stat().st_size < MOST_BYTES
names = [Path(name) for name in zipfile.ZipFile(wheel).namelist() if not name.endswith("/")]
assert {"py.typed", "_russet.pyi", "_russet.abi3.so"} <= {name.name for name in names}

licensed = {name.parts[3] for name in names if "bundled" in name.parts}
assert {"cli11", "highway", "nanobind", "nlohmann_json", "protozero", "yaml-cpp", "zip"} <= licensed
bundled = [name for name in names if name.parent.name in ("russet.libs", ".dylibs")]
assert bundled
for library in bundled:
    stem = library.name.removeprefix("lib").replace(".", "-").partition("-")[0]
    assert PACKAGES.get(stem, f"lib{stem}") in licensed, library

# A system may have these libraries too, so a run alone would not show that the wheel's are used.
if sys.platform == "linux":
    loaded = Path("/proc/self/maps").read_text()
    assert [library for library in bundled if str(library) not in loaded] == []
assert "no GPU path" not in (russet.devices()["obstacle"] or "")
print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB, with {len(bundled)} libraries")
