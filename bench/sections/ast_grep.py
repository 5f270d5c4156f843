"""The matches and captures of `search`, compared with those of ast-grep (PyPI: ast-grep-cli)."""

import json
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from .context import (
    BenchmarkContext,
    Command,
    capture_output,
    make_ingest_command,
    measure_command,
    resolve_command,
    run_command,
    sample_files,
)
from .table import SECONDS, Unit, print_row

PERCENT = Unit("%", 0.01)
SAMPLE_BYTES = 40e6

# Each pattern, with the kind of node that it is. ast-grep needs that to parse a C call as an expression.
PATTERNS = {
    "c": {
        "kfree($X)": "call_expression",
        "memcpy($D, $S, $N)": "call_expression",
        "memset($P, 0, $N)": "call_expression",
        "$X->$F($$$)": "call_expression",
        "$P = kzalloc($N, $F)": "assignment_expression",
        "$A |= $B": "assignment_expression",
        "*$P = $V": "assignment_expression",
        "$A[$I] = $V": "assignment_expression",
        "$X = $X;": "expression_statement",
        "$A = $B;": "expression_statement",
        "$X++;": "expression_statement",
        "$A == NULL": "binary_expression",
        "$A + $B": "binary_expression",
        "$A && $B": "binary_expression",
        "$A & $B": "binary_expression",
        "1 << $N": "binary_expression",
        "$A ? $B : $C": "conditional_expression",
        "!$X": "unary_expression",
        "&$X": "pointer_expression",
        "$X->dev": "field_expression",
        "return $X;": "return_statement",
        "if (!$P) return $R;": "if_statement",
        "$A * $B": "binary_expression",
        "$A < $B": "binary_expression",
        "$A || $B": "binary_expression",
        "$A &= ~$B": "assignment_expression",
        "$A = $F($$$)": "assignment_expression",
        "$A[$I]": "subscript_expression",
        "sizeof(*$X)": "sizeof_expression",
        "mutex_lock(&$X->$L)": "call_expression",
        "return $F($$$);": "return_statement",
        "while ($C) { $$$ }": "while_statement",
    },
    "rust": {
        "$X.unwrap()": "call_expression",
        "$X.clone()": "call_expression",
        "$X.map($F)": "call_expression",
        "$X.push($V)": "call_expression",
        "$X.iter().map($F)": "call_expression",
        "Box::new($X)": "call_expression",
        "drop($X)": "call_expression",
        "$A == $B": "binary_expression",
        "$A + $B": "binary_expression",
        "$A < $B": "binary_expression",
        "$X.len() - 1": "binary_expression",
        "$A += $B": "compound_assignment_expr",
        "*$P = $V": "assignment_expression",
        "$X as usize": "type_cast_expression",
        "$X as $T": "type_cast_expression",
        "$X?": "try_expression",
        "!$X": "unary_expression",
        "self.$F[$I]": "index_expression",
        "$A[..$N]": "index_expression",
        "return Err($E)": "return_expression",
        "&mut $X.$F": "reference_expression",
        "match $X { $$$ }": "match_expression",
        "$A * $B": "binary_expression",
        "$A > $B": "binary_expression",
        "$A >> $B": "binary_expression",
        "$A || $B": "binary_expression",
        "$A..$B": "range_expression",
        "*$X": "unary_expression",
        "$X.$M($A)": "call_expression",
        "$X.collect::<$T>()": "call_expression",
        "return $X": "return_expression",
        "while $C { $$$ }": "while_expression",
    },
}

# Macros and declarations, where ast-grep sees no expression. An ERROR node is text that it cannot parse.
EXCLUDED_REGIONS = {
    "c": [{"kind": kind} for kind in ("preproc_def", "preproc_function_def", "preproc_call", "declaration",
                                      "parameter_list", "field_declaration", "enumerator", "ERROR")],
    "rust": [{"kind": kind} for kind in ("token_tree", "macro_definition", "parameters", "type_parameters",
                                         "where_clause", "trait_bounds", "bounded_type", "use_declaration",
                                         "qualified_type", "function_signature_item", "ERROR")]
    + [{"kind": "identifier", "inside": {"kind": "function_item", "field": "name"}}],
}

Position = tuple[int, int]  # line and column, from 1
Match = tuple[str, int, str, str]  # path, line, text and captures


@dataclass
class PeerResult:
    matches: dict[str, set[Match]] = field(default_factory=lambda: defaultdict(set))  # by pattern
    regions: dict[str, list[tuple[Position, Position]]] = field(default_factory=lambda: defaultdict(list))  # by path


def remove_layout(text: str) -> str:
    """Removes whitespace, line splices and comments, but not comment markers inside strings."""
    parts = []
    index, in_string = 0, False
    while index < len(text):
        terminator = None if in_string else {"//": "\n", "/*": "*/"}.get(text[index:index + 2])
        if terminator:
            end = text.find(terminator, index + 2)
            index = len(text) if end < 0 else end + len(terminator)
            continue
        size = 3 if text.startswith("'\"'", index) else 2 if text[index] == "\\" else 1
        in_string ^= text[index] == '"'
        parts.append(text[index:index + size])
        index += size
    return "".join("".join(parts).replace("\\\n", "").split())


def make_match(path: str, line: int, text: str, captures: dict[str, str]) -> Match:
    values = " ".join(f"{name}={remove_layout(value)}" for name, value in sorted(captures.items()))
    return path, line, remove_layout(text), values


def make_context(language: str, pattern: str, kind: str) -> str:
    """Returns a function that contains `pattern`. As a C statement, `$A * $B` would be a declaration."""
    statement = pattern.rstrip(";") + ";"
    if language == "rust":
        return f"fn f() {{ {statement} }}"
    return f"void f() {{ {'return ' if kind.endswith('_expression') else ''}{statement} }}"


def make_peer_rules(language: str) -> str:
    rules: dict[str, object] = {
        pattern: {"pattern": {"context": make_context(language, pattern, kind), "selector": kind}}
        for pattern, kind in PATTERNS[language].items()}
    rules["region"] = {"any": EXCLUDED_REGIONS[language]}
    return "\n---\n".join(json.dumps({"id": name, "language": language, "rule": rule}) for name, rule in rules.items())


def parse_peer_output(output: str, tree: Path) -> PeerResult:
    result = PeerResult()
    for line in output.split("\n")[:-1]:
        row = json.loads(line)
        path = str(Path(row["file"]).relative_to(tree))
        start, end = ((row["range"][edge]["line"] + 1, row["range"][edge]["column"] + 1) for edge in ("start", "end"))
        if row["ruleId"] == "region":
            result.regions[path].append((start, end))
            continue
        captures = {name: node["text"] for name, node in row.get("metaVariables", {}).get("single", {}).items()}
        result.matches[row["ruleId"]].add(make_match(path, start[0], row["text"], captures))
    return result


def run_peer(language: str, tree: Path) -> str:
    return capture_output("ast-grep", "scan", "--json=stream", "--inline-rules", make_peer_rules(language), tree)


def compare_pattern(database: Path, pattern: str, peer: PeerResult) -> tuple[set[Match], set[Match], set[Match]]:
    """Returns our matches, the peer's that we lack, and those of ours outside its excluded regions that it lacks."""
    output = run_command(["lexmill", "search", "--db", database, "--format", "jsonl", "--", pattern]).stdout
    ours, extra = set(), set()
    for row in map(json.loads, output.splitlines()):
        match = make_match(row["path"], row["line"], row["text"], row["captures"])
        ours.add(match)
        position = row["line"], row["col"]
        if match not in peer.matches[pattern] and not any(start <= position < end
                                                          for start, end in peer.regions[row["path"]]):
            extra.add(match)
    return ours, peer.matches[pattern] - ours, extra


def copy_sample(context: BenchmarkContext, language: str, tree: Path) -> None:
    for path in sample_files(context.list_sources(language), context.scale_count(SAMPLE_BYTES)):
        copy = tree / path.relative_to(context.trees[language])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def compare_language(context: BenchmarkContext, language: str, directory: Path) -> None:
    tree, database = directory / language, directory / "sample.db"
    copy_sample(context, language, tree)
    measure_command(make_ingest_command(database, tree))
    peer = parse_peer_output(run_peer(language, tree), tree)
    for pattern in PATTERNS[language]:
        ours, missing, extra = compare_pattern(database, pattern, peer)
        if expected_count := len(peer.matches[pattern]):
            print_row(f"{pattern}: found of {expected_count}", PERCENT, 1 - len(missing) / expected_count, minimum=99)
            print_row(f"{pattern}: only ours", PERCENT, len(extra) / max(1, len(ours)), maximum=1)
    pattern = next(iter(PATTERNS[language]))
    our_usage, peer_usage = context.time_interleaved(
        Command(["lexmill", "search", pattern, tree], success_statuses=(0, 1)),
        Command(["ast-grep", "run", "--lang", language, "--pattern", pattern, tree], success_statuses=(0, 1)))
    print_row(f"{pattern} on a tree, with the ingest", SECONDS, our_usage.seconds, peer_usage.seconds, maximum=0.05)


def benchmark_ast_grep(context: BenchmarkContext) -> None:
    """matches, captures and time of search on 40 MB of each corpus, compared with ast-grep"""
    resolve_command(["ast-grep"])
    for language in PATTERNS:
        with context.isolate_failures(), context.create_temporary_directory() as directory:
            compare_language(context, language, directory)
