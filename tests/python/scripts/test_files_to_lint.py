import subprocess

from scripts.files_to_lint import files_to_lint

FILES = {
    "src/base/a.h": "",
    "src/ir/b.h": '#include "base/a.h"',
    "tests/ir/c_test.cpp": '#include "ir/b.h"',
    "src/ir/apart.cpp": "#include <vector>",
    "gone.py": "",
    "ruff.toml": "",
}


def test_it_lists_what_changed_and_what_includes_that(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for line in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm t"):
        subprocess.run(["git", *line.split()], cwd=tmp_path, check=True)

    def listed():
        return {str(path) for path in files_to_lint(tmp_path, "HEAD")}

    assert listed() == set()
    (tmp_path / "src/base/a.h").write_text("// changed")
    (tmp_path / "new.py").write_text("")
    (tmp_path / "gone.py").unlink()
    assert listed() == {"src/base/a.h", "src/ir/b.h", "tests/ir/c_test.cpp", "new.py"}
    (tmp_path / "ruff.toml").write_text("# changed")
    assert "src/ir/apart.cpp" in listed()
