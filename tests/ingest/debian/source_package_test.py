"""Tests of Debian source packages. Where dpkg-source is installed, it confirms each expected tree."""

import difflib
import gzip
import hashlib
import io
import json
import random
import shutil
import subprocess
import tarfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from test_support import ShellTestCase, main


class Link(NamedTuple):
    target: str
    kind: bytes = tarfile.LNKTYPE


Members = Mapping[str, str | Link]
CHANGE_A = "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-old\n+new\n"


def build_tarball(members: Members) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            data = b"" if isinstance(content, Link) else content.encode()
            if isinstance(content, Link):
                member.linkname, member.type = content
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return gzip.compress(output.getvalue(), mtime=0)


def write_package(source_format: str, parts: Mapping[str, bytes], version: str = "1.0-1") -> Path:
    """Each key of `parts` is the file name after "demo_"."""
    text = f"Format: {source_format}\nSource: demo\nVersion: {version}\n"
    Path("pool").mkdir(exist_ok=True)
    for field, algorithm in ("Checksums-Sha1", "sha1"), ("Checksums-Sha256", "sha256"), ("Files", "md5"):
        text += f"{field}:\n"
        for name, data in parts.items():
            Path(f"pool/demo_{name}").write_bytes(data)
            text += f" {hashlib.new(algorithm, data).hexdigest()} {len(data)} demo_{name}\n"
    path = Path(f"pool/demo_{version.split(':')[-1]}.dsc")
    path.write_text(text)
    return path


def write_quilt_package(upstream: Members, *patches: str, top_directory: str = "top/", debian: Members | None = None,
                        component: Members | None = None) -> Path:
    debian_members: dict[str, str | Link] = {f"debian/patches/{i}.patch": patch for i, patch in enumerate(patches)}
    debian_members["debian/patches/series"] = "".join(f"{i}.patch\n" for i in range(len(patches)))
    parts = {"1.0.orig.tar.gz": build_tarball({top_directory + name: text for name, text in upstream.items()}),
             "1.0-1.debian.tar.gz": build_tarball({**debian_members, **(debian or {})})}
    if component:
        parts["1.0.orig-extra.tar.gz"] = build_tarball(component)
    return write_package("3.0 (quilt)", parts)


def run_ingest(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["lexmill", "ingest", "--engine", "cpu", *arguments], check=False, capture_output=True,
                          text=True)


class SourcePackageTest(ShellTestCase):
    def query_rows(self, sql: str) -> list[tuple[str, ...]]:
        output = subprocess.check_output(["lexmill", "query", "--format", "jsonl", sql], text=True)
        return [tuple(json.loads(line).values()) for line in output.splitlines()]

    def assert_stored(self, expected: Mapping[str, str]) -> None:
        self.assertEqual(sorted(self.query_rows("SELECT path, sha256 FROM files")),
                         sorted((f"demo-1.0/{path}", hashlib.sha256(text.encode()).hexdigest())
                                for path, text in expected.items()))

    def assert_unpacks(self, dsc: Path, expected: Mapping[str, str]) -> None:
        if shutil.which("dpkg-source"):
            self.run_shell(f"rm -rf tree; dpkg-source --no-copy --no-check -x {dsc} tree; rm -rf tree/.pc")
            self.assertEqual({str(path.relative_to("tree")): path.read_bytes().decode()
                              for path in Path("tree").rglob("*.c") if not path.is_symlink()}, expected)
        result = run_ingest(dsc)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assert_stored(expected)
        self.assertEqual(self.query_rows("SELECT path FROM problems"), [])

    def assert_fails(self, cause: str, *arguments: str | Path) -> None:
        result = run_ingest(*arguments)
        self.assertIn(result.returncode, (2, 3))
        self.assertIn(cause, result.stderr)

    def test_native_formats(self) -> None:
        for source_format in "1.0", "3.0 (native)":
            tarball = build_tarball({"./x/a.c": source_format, "x/debian/rules": ""})
            dsc = write_package(source_format, {"1.0.tar.gz": tarball}, "2:1.0")
            self.assert_unpacks(dsc, {"a.c": source_format})

    def test_diff_keeps_an_emptied_file(self) -> None:
        diff = CHANGE_A + ("--- d.orig/b.c\n+++ d/b.c\n@@ -1 +0,0 @@\n-b\n"
                           "--- d.orig/debian/c.c\n+++ d/debian/c.c\n@@ -0,0 +1 @@\n+c\n")
        dsc = write_package("1.0", {"1.0.orig.tar.gz": build_tarball({"x/a.c": "old\n", "x/b.c": "b\n"}),
                                    "1.0-1.diff.gz": gzip.compress(diff.encode())})
        self.assert_unpacks(dsc, {"a.c": "new\n", "b.c": "", "debian/c.c": "c\n"})

    def test_signed_dsc_under_any_name(self) -> None:
        dsc = write_quilt_package({"a.c": "old\n"}, CHANGE_A)
        text = (f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{dsc.read_text()}\n"
                "-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n")
        Path("pool/download").write_bytes(text.replace("\n", "\r\n").encode())
        self.assertEqual(run_ingest("pool/download").returncode, 0)
        self.assert_stored({"a.c": "new\n"})

    def test_components_and_debian_tarball_replace_upstream_files(self) -> None:
        upstream = {"a.c": "a", "b.c": "b", "extra/old.c": "x", "debian/old.c": "x", ".pc/p/a.c": "x"}
        dsc = write_quilt_package(upstream, CHANGE_A.replace("/a.c", "/extra/a.c"), component={"e-1/a.c": "old\n"},
                                  debian={"b.c": "replaced", "debian/new.c": "n"})
        self.assert_unpacks(dsc, {"a.c": "a", "b.c": "replaced", "extra/a.c": "new\n", "debian/new.c": "n"})

    def test_tarball_without_a_single_top_directory(self) -> None:
        upstream = {"src/a.c": "other\n", "src/b.c": "b", "a.c": "old\n"}
        self.assert_unpacks(write_quilt_package(upstream, CHANGE_A, top_directory=""), {**upstream, "a.c": "new\n"})

    def test_patch_changes_one_name_of_a_hard_link(self) -> None:
        upstreams: list[Members] = [{"a.c": "old\n", "b.c": Link("top/a.c")}, {"b.c": "old\n", "a.c": Link("top/b.c")},
                                    {"debian/x": "old\n", "b.c": Link("top/debian/x"), "a.c": "old\n"},
                                    {"text": "old\n", "b.c": Link("top/text"), "a.c": "old\n"}]
        for upstream in upstreams:
            self.assert_unpacks(write_quilt_package(upstream, CHANGE_A), {"a.c": "new\n", "b.c": "old\n"})

    def test_series_syntax_and_links(self) -> None:
        debian: Members = {"debian/patches/debian.series": "# comment\n\n  link -p0 # comment\r\nempty\n#0.patch",
                           "debian/patches/link": Link("../real", tarfile.SYMTYPE), "debian/real": CHANGE_A,
                           "debian/patches/empty": ""}
        self.assert_unpacks(write_quilt_package({"a.c": "old\n"}, "not a patch\n", debian=debian), {"a.c": "new\n"})

    def test_git_diffs(self) -> None:
        patch = ("Subject: text\n---\n a.c | 2 +-\n\n"
                 f"diff --git a/a.c b/a.c\nindex 1..2 100644\n{CHANGE_A}"
                 "diff --git a/a.c b/copy.c\ncopy from a.c\ncopy to copy.c\n"
                 "diff --git a/b.c b/sub/moved.c\nrename from b.c\nrename to sub/moved.c\n"
                 "--- a/b.c\n+++ b/sub/moved.c\n@@ -1 +1 @@\n-b\n+moved\n"
                 "diff --git a/c.c b/c.c\ndeleted file mode 100644\n--- a/c.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-c\n"
                 "diff --git a/d.c b/d.c\nold mode 100644\nnew mode 100755\n"
                 "diff --git a/empty.c b/empty.c\nnew file mode 100644\nindex 0000000..e69de29\n"
                 'diff --git a/e.c "b/\\303\\251.c"\nrename from e.c\nrename to "\\303\\251.c"\n'
                 "diff --git a/link.c b/link.c\nnew file mode 120000\n"
                 "--- /dev/null\n+++ b/link.c\n@@ -0,0 +1 @@\n+a.c\n"
                 "\\ No newline at end of file\n-- \n2.39\n")
        dsc = write_quilt_package({"a.c": "old\n", "b.c": "b\n", "c.c": "c\n", "d.c": "d\n", "e.c": "e\n"}, patch)
        self.assert_unpacks(dsc, {"a.c": "new\n", "copy.c": "old\n", "sub/moved.c": "moved\n", "d.c": "d\n",
                                  "é.c": "e\n"})

    def test_line_endings_and_names(self) -> None:
        marker = "\\ No newline at end of file\n"
        patches = [CHANGE_A.replace("\n", "\r\n"), "--- a/crlf.c\n+++ b/crlf.c\n@@ -1 +1 @@\n-x\r\n+y\r\n",
                   f"--- a/b c.c\t2020\n+++ b/b c.c\t2020\n@@ -1 +1,2 @@\n-x\n{marker}+x\n+y\n{marker}",
                   "--- a/d.c.orig\n+++ b/./d.c\n@@ -1,4 +1,4 @@\n\n-x\n+y\n z\n",
                   "--- a/e.c\n+++ b/e.c\n@@ -1 +0,0 @@\n-x\n"]
        upstream = {"a.c": "old\n", "crlf.c": "x\r\n", "b c.c": "x", "d.c": "\nx\nz\n\n", "e.c": "x\n"}
        self.assert_unpacks(write_quilt_package(upstream, *patches),
                            {"a.c": "new\n", "crlf.c": "y\r\n", "b c.c": "x\ny", "d.c": "\ny\nz\n\n"})

    def test_random_hunks_apply_at_an_offset(self) -> None:
        generator = random.Random(18)
        upstream, expected, patch = {}, {}, ""
        for name in (f"{i}.c" for i in range(100)):
            old = [f"{i}\n" for i in range(40)]
            new = old.copy()
            for index in sorted(generator.sample(range(5, 35), 3), reverse=True):
                new[index:index + generator.randrange(3)] = ["x\n"] * generator.randrange(1, 3)
            patch += "".join(difflib.unified_diff(["y\n"] * 5 + old, ["y\n"] * 5 + new, f"a/{name}", f"b/{name}"))
            prefix = ["y\n"] * generator.randrange(10)
            upstream[name], expected[name] = "".join(prefix + old), "".join(prefix + new)
        self.assert_unpacks(write_quilt_package(upstream, patch), expected)

    def test_invalid_patch_keeps_the_stored_version(self) -> None:
        run_ingest(write_quilt_package({"a.c": "old\n"}, CHANGE_A))
        for patch, cause in [(CHANGE_A, "a.c: hunk 1, at line 1, does not apply"),
                             ("--- a/a.c\n+++ b/a.c\n@@ -1,2 +1,2 @@\n fuzz\n-new\n+x\n", "a.c: hunk 1"),
                             (CHANGE_A.replace("a.c", "b.c"), "b.c: the file to patch does not exist"),
                             (CHANGE_A.replace("a.c", "../a.c"), "line 1: the path /../a.c has a '..' component"),
                             ("--- /dev/null\n+++ b/a.c\n@@ -0,0 +1 @@\n+x\n", "a.c: the file to create already"),
                             (CHANGE_A[:-3], "line 5: the patch ends inside a hunk"),
                             ("text\n", "it contains no unified diff")]:
            self.assert_fails(f"patch 1.patch: {cause}", write_quilt_package({"a.c": "old\n"}, CHANGE_A, patch))
        self.assert_fails("x, which is missing",
                          write_quilt_package({"a.c": ""}, debian={"debian/patches/series": "x"}))
        self.assert_stored({"a.c": "new\n"})

    def test_invalid_part_keeps_the_stored_version(self) -> None:
        dsc = write_quilt_package({"a.c": "old\n"}, CHANGE_A)
        run_ingest(dsc)
        self.assertIn("unchanged", run_ingest(dsc).stderr)
        part, text = Path("pool/demo_1.0.orig.tar.gz"), dsc.read_text()
        data = part.read_bytes()
        for old, new, cause in [(hashlib.md5(data).hexdigest(), "0" * 32, "MD5 checksum"),
                                ("quilt", "git", "3.0 (git)"),
                                (" demo_", " ../demo_", "contains a slash"), (text, "", "no valid Source")]:
            dsc.write_text(text.replace(old, new))
            self.assert_fails(cause, dsc)
        dsc.write_text(text)
        part.write_bytes(data[::-1])
        self.assert_fails(f"{part.name}: its SHA-256 checksum", dsc)
        part.write_bytes(data[1:])
        self.assert_fails(f"{part.name}: its size", dsc)
        part.unlink()
        self.assert_fails(f"{part.name}: No such file", dsc)
        self.assert_stored({"a.c": "new\n"})

    def test_limits(self) -> None:
        dsc = write_quilt_package({"a.c": "old\n", "large.c": " " * 100000}, CHANGE_A)
        self.assert_fails("--max-unpacked", "--max-unpacked", "50000", dsc)
        self.assert_fails("large.c", "--max-file-size", "10", dsc)
        self.assert_stored({"a.c": "new\n"})

    def test_parts_in_a_directory_are_not_packages(self) -> None:
        write_quilt_package({"a.c": "old\n"}, CHANGE_A)
        Path("pool/other.tar.gz").write_bytes(build_tarball({"b.c": "b"}))
        Path("pool/Platform.dsc").write_text("[Defines]\n")
        self.assertEqual(run_ingest("pool").returncode, 0)
        self.assertEqual(self.query_rows("SELECT name FROM packages ORDER BY 1"), [("demo_1.0-1",), ("other",)])

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline, Path("log").read_text())
            time.sleep(0.05)

    def watch_until_delivered(self, delayed_path: Path, expected_log_text: str, final_log_text: str) -> None:
        write_quilt_package({"a.c": "old\n"}, CHANGE_A)
        delayed_path.rename("delayed")
        with Path("log").open("w") as log, subprocess.Popen(
                ["lexmill", "watch", "--engine", "cpu", "--settle", "0", "pool"], stdout=log, stderr=log) as watcher:
            try:
                self.wait_until(lambda: expected_log_text in Path("log").read_text())
                Path("delayed").rename(delayed_path)
                self.wait_until(lambda: final_log_text in Path("log").read_text())
            finally:
                watcher.terminate()
        self.assertEqual(self.query_rows("SELECT name FROM packages"), [("demo_1.0-1",)])
        self.assert_stored({"a.c": "new\n"})

    def test_watch_retries_when_a_part_arrives(self) -> None:
        self.watch_until_delivered(Path("pool/demo_1.0.orig.tar.gz"), "orig.tar.gz: No such file", "stored ")

    def test_watch_removes_parts_that_preceded_their_dsc(self) -> None:
        self.watch_until_delivered(Path("pool/demo_1.0-1.dsc"), "package demo_1.0.orig",
                                   "removed package demo_1.0-1.debian: it is a part of pool/demo_1.0-1.dsc")


if __name__ == "__main__":
    main()
