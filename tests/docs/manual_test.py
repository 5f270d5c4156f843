"""Runs the code blocks of the README and the manual, in order, in one temporary directory per page.

sh       Every command must succeed.
console  Each line that starts with `$ ` is run; the other lines are the expected output.
sql      The query must return at least one row.
python   The script must succeed.
text     Not run: sample output, or commands for systemd and Slurm, which tests/pipeline/regress covers.

A block whose first line is `# NAME.SUFFIX` is saved as that file.
"""

import re
import shlex
import shutil
from pathlib import Path

from test_support import BINARY_DIR, SOURCE_DIR, ShellTestCase, import_or_skip, main

# Commands that install, build or benchmark, or that require a GPU.
SKIPPED_COMMANDS = re.compile(
    r"\b(apt|apt-get|pip|cmake|cpack|ctest|auditwheel|compute-sanitizer|ncu)\s|-m venv"
    r"|(scripts|bench|\.ci)/|corpora/fetch|lexmill-bench|--engine cuda"
)
OPTIONAL_MODULES = re.compile(r"\b(pyarrow|polars|duckdb|datasette)\b")

# Datasette serves one request and exits. HOME is the temporary directory.
PRELUDE = """
datasette() { command datasette "$@" --get '/tokens/find.json?token=main' | grep -F src/main.c; }
export HOME=$PWD PKG_CONFIG_PATH=$(find $PWD -name pkgconfig)
export LD_LIBRARY_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH/..}
url=file://$PWD/linux-6.1.tar.xz
"""

# The setup script for each page. Pages that are not listed get the sample corpus in tokens.db.
SETUP_SCRIPTS = {
    "commands.md": "",
    "patterns.md": "",
    "inputs.md": """
        mkdir src crates
        cp -r corpora/sample/ringlog src/sqlite
        cp corpora/sample/ringlog/src/main.c .
        tar -cJf linux-6.1.tar.xz src
        for n in {1..16}; do tar -czf crates/$n.crate -C corpora/sample ringlog; done
        sha256sum crates/* >SHA256SUMS
        git init -q --bare git.git
        export GIT_DIR=git.git GIT_WORK_TREE=.
        git add main.c
        git -c user.name=test -c user.email= commit -qm test
        git tag v2.43.0
    """,
    "datasets.md": """
        cp -r corpora/sample/ringlog fork
        echo 'int is_fork;' >>fork/src/ring.c
        lexmill ingest --db source.db corpora/sample/* fork
        lexmill export --db source.db --files --where "path = 'src/lib.rs'" --out benchmark.jsonl.gz
        python3 - <<'END'
import contextlib, lexmill
with contextlib.suppress(ModuleNotFoundError):
    import pyarrow.parquet
    table = pyarrow.table(lexmill.files("source.db")).select(["package", "path", "content"])
    pyarrow.parquet.write_table(table.rename_columns(["repo", "path", "content"]), "raw.parquet")
END
    """,
    "library.md": """
        cmake --install "$BINARY_DIR" --prefix installed
        cp installed/share/doc/lexmill/example.c .
    """,
    # Sources for which every query on the page returns a row.
    "questions.md": r"""
        printf '%s\n' '#include <string.h>' '#pragma once' $'#if \'a\' // \xE2\x80\xAE' '#endif' \
          '#define ARRAY_SIZE(a) 0x10' '#define TRY(x) if (x) return' \
          'int defer = 017, a$b = (((((((((1)))))))));' \
          'void f(char *p) { memcpy(p, L"", sizeof(p)); gets(p); }' >a.c
        echo 'm!(k#x); fn f() { unsafe { g() } }' >b.rs
        printf '"%5000s"' '' >long.c
        lexmill ingest a.c b.rs long.c
    """,
}


def strip_file_ids(text):
    return re.sub(r'"file_id":\d+', "", text)


class ManualTest(ShellTestCase):
    def run_sh(self, block):
        lines = block.replace("\\\n", "").splitlines()
        self.run_shell(PRELUDE + "\n".join(line for line in lines if not SKIPPED_COMMANDS.search(line)))

    def run_console(self, block):
        commands = re.findall(r"^\$ (.*)", block, re.MULTILINE)
        script = "".join(f"echo {shlex.quote('$ ' + line)}; {{ {line}\n}} 2>&1 || true\n" for line in commands)
        self.assertEqual(strip_file_ids(self.run_shell(PRELUDE + script)), strip_file_ids(block))

    def run_sql(self, block):
        self.assertTrue(self.run_shell(f"lexmill query --no-header -- {shlex.quote(block)}").strip(), "no rows")

    def run_python(self, block):
        self.run_shell(f"python3 -c {shlex.quote(block)}")

    def run_block(self, language, block):
        if name := re.match(r"# (\w+\.\w+)\n", block):
            Path(name[1]).write_text(block, encoding="utf-8")
        elif language in ("sh", "console", "sql", "python"):
            for name in OPTIONAL_MODULES.findall(block):
                import_or_skip(name)
            getattr(self, f"run_{language}")(block)
        else:
            self.assertIn(language, ("text", "c", "rust", "json", "mermaid"), "unsupported language tag")

    def run_page(self, page):
        shutil.copytree(SOURCE_DIR / "corpora/sample", "corpora/sample")
        Path("build").symlink_to(BINARY_DIR)
        self.run_shell(SETUP_SCRIPTS.get(page.name, "lexmill ingest corpora/sample"))
        text = page.read_text(encoding="utf-8")
        for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            with self.subTest(block=block.partition("\n")[0]):
                self.run_block(language, block)
        for link in re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+)[)#]", text):
            self.assertTrue((page.parent / link).exists(), f"link target {link} does not exist")


for page in [SOURCE_DIR / "README.md", *SOURCE_DIR.glob("docs/*.md")]:
    setattr(ManualTest, f"test_{page.stem}", lambda self, page=page: self.run_page(page))

main()
