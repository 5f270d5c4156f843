"""Tests the files from `cmake --install` and the .deb. manual_test.py builds the C example against them."""

import re
import shutil
from pathlib import Path

from test_support import ShellTestCase, main

# Invokes bash completion on the last word of the command line.
BASH_COMPLETION_SCRIPT = """
source installed/share/bash-completion/completions/lexmill
compopt() { echo "($2)"; }
COMP_WORDS=(lexmill %s) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_lexmill lexmill "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
echo "${COMPREPLY[@]}"
"""

# Invokes completion in an interactive zsh, and waits for each expected result.
ZSH_COMPLETION_SCRIPT = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell 'fpath+=(installed/share/zsh/site-functions); autoload compinit; compinit -D -u'
for typed completed in 'ing' 'ingest' 'ingest --engine ref' 'reference' 'search --by-p' 'package' 'measure inst' 'alled'; do
  zpty -w -n shell "lexmill $typed"$'\t'
  zpty -r shell screen "*$completed*" || exit 1
  zpty -w -n shell $'\x15'
done
"""


class InstallTest(ShellTestCase):
    def setUp(self):
        super().setUp()
        self.run_shell('cmake --install "$BINARY_DIR" --prefix installed')

    def require_program(self, program):
        if not shutil.which(program):
            self.skipTest(f"no {program}")

    def test_deb_package_ingests_and_queries(self):
        self.require_program("dpkg-shlibdeps")
        # With the Makefile generator, CPack would first rebuild the tree while other tests use it.
        self.run_shell('cpack --config "$BINARY_DIR/CPackConfig.cmake" -D CPACK_CMAKE_GENERATOR=Ninja -B .')
        self.run_shell("dpkg-deb --extract lexmill_*.deb .")
        depends = self.run_shell("dpkg-deb --field lexmill_*.deb Depends")
        self.assertIn("libarchive", depends)
        self.run_shell(f"dpkg-query --status {re.search(r'libgit2[^,]*', depends)[0]}")
        for path in (
            "bin/lexmill-slurm",
            "include/lexmill.h",
            "lib/systemd/system/lexmill-nightly.timer",
            "lib/systemd/system/lexmill-watch.service",
            "lib/sysusers.d/lexmill.conf",
            "share/bash-completion/completions/lexmill",
            "share/lexmill/datasette.json",
            "share/man/man1/lexmill.1.gz",
            "share/zsh/vendor-completions/_lexmill",
        ):
            self.assertTrue(Path("usr", path).is_file(), path)
        Path("a.c").write_text("int answer;")
        output = self.run_shell("""
            usr/bin/lexmill ingest a.c && usr/bin/lexmill measure usr/share/lexmill/starter.metrics
            LD_LIBRARY_PATH=$(dirname $(find usr -name lexmill.so)) \
              sqlite3 tokens.db '.load lexmill' 'SELECT text FROM tokens WHERE seq = 1'
        """)
        self.assertEqual(output, "answer\n")

    def test_library_exports_only_public_api_and_links_only_libc(self):
        (library,) = Path("installed").rglob("liblexmill.so")
        header = Path("installed/include/lexmill.h").read_text()
        declared = re.findall(r"^[a-z].*?\b(lexmill_\w+)\(", header, re.MULTILINE)
        self.assertCountEqual(self.run_shell(f"nm -D --defined-only {library} | cut -d' ' -f3").split(), declared)
        self.assertNotRegex(self.run_shell(f"readelf -d {library}"), "sqlite|archive|zstd|crypto")

    def test_man_page_is_valid_and_matches_help(self):
        self.require_program("mandoc")
        page = "installed/share/man/man1/lexmill.1"
        self.assertEqual(self.run_shell(f"mandoc -T lint -W warning {page} | grep -v 'missing date' || true"), "")
        text = re.sub(".\b", "", self.run_shell(f"mandoc -T ascii -O width=500 {page}"))
        for command in re.findall(r"^  ([a-z]+)  ", self.run_shell("lexmill --help"), re.MULTILINE):
            section = re.search(rf"^   lexmill {command}\b.*?(?=^ {{0,3}}\S)", text, re.MULTILINE | re.DOTALL)[0]
            help_text = self.run_shell(f"lexmill help {command}")
            for line in re.findall(r"^  (--\S+|[^#\n]*lexmill .*)", help_text, re.MULTILINE):
                if not line.startswith(" "):
                    self.assertIn(line, section)

    def test_bash_completes_commands_flags_and_values(self):
        for command_line, expected in {
            "s": "search stats scan selftest",
            "help me": "measure merge",
            "ingest a.c --max-n": "--max-nesting",
            "ingest --engine c": "cuda cpu",
            "ingest --engine = c": "cuda cpu",
            "ingest --force a": "(default)",
            "ingest --jobs ''": "",
            "query --db ''": "(default)",
            "watch ''": "(dirnames)",
        }.items():
            self.assertEqual(self.run_shell(BASH_COMPLETION_SCRIPT % command_line).strip(), expected, command_line)

    def test_zsh_completes_commands_flags_and_values(self):
        self.require_program("zsh")
        Path("tab.zsh").write_text(ZSH_COMPLETION_SCRIPT)
        self.run_shell("timeout 30 zsh -f tab.zsh")


main()
