"""Arrays and dicts that other programs saved: NumPy's and MATLAB's files, JSON, and printed Python."""

import ast
import io
import json
import pickle
import re
import subprocess
import sys
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._base import checks
from ..model import convert
from .contents import Contents
from .entries import Entries, Options, from_matrix, size_fault
from .text import as_labels

_MAGIC = {b"\x93NUMPY": "numpy", b"PK\x03\x04": "numpy", b"MATLAB ": "mat"}
_LOAD_MATLAB = """
import io, pickle, sys, warnings, scipy.io
warnings.simplefilter("error", scipy.io.matlab.MatReadWarning)  # of a variable that it would drop
pickle.dump(scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()), simplify_cells=True), sys.stdout.buffer)
"""
_PRINTED = r"(?:np\.\w+|array|defaultdict|BinaryQuadraticModel)\("  # around what Python prints
_WRAPPER = re.compile(rf"\b{_PRINTED}(<class '\w+'>,)?")
_LITERAL = re.compile(rf"(?:\s*(?:#|//).*\n)*\s*(?:(\w+)\s*=\s*)?(?=\{{|\[\s*[-\d\[({{]|\(\s*\{{|{_PRINTED})")


def saved_format(contents: Contents) -> str | None:
    """The format, "numpy", "mat" or "json", if the file is one of these. Printed Python counts as JSON."""
    if found := next((name for magic, name in _MAGIC.items() if contents.data.startswith(magic)), None):
        return found
    head = contents.data[: 2**16].decode("utf-8-sig", "replace")
    return "mat" if contents.suffix == ".mat" and "\0" in head else "json" if _LITERAL.match(head) else None


def one_array(contents: Contents) -> np.ndarray:
    """The only array in a file that `saved_format` knows."""
    found = _loaded(contents)
    if isinstance(found, Mapping):
        if len(found) != 1:
            raise ValueError(f"{contents.name} must hold one array, but holds {_listed(found)}")
        (found,) = found.values()
    try:
        return found.toarray() if sparse.issparse(found) else np.asarray(found)
    except ValueError:
        raise ValueError(f"{contents.name} has rows of unequal length") from None


def saved_entries(contents: Contents, options: Options) -> Entries:
    """A matrix or a dict of pairs; the same as `Q`, or as `J` with `h`, and an offset; or dimod's JSON."""
    found = _loaded(contents)
    with contents.naming_errors():
        if not (isinstance(found, Mapping) and found.get("type") == "BinaryQuadraticModel"):
            return _named_entries(_named(found), contents.name, options)
        try:
            return _dimod_entries(found, contents.name)
        except KeyError as error:
            raise ValueError(f"dimod's model is damaged at {error}") from None


def _loaded(contents: Contents) -> Any:
    """What the file holds. Nothing in it is run."""
    kind = saved_format(contents)
    title = {"numpy": "NumPy's file of numbers", "mat": "MATLAB's file"}.get(kind or "", "JSON or Python")
    try:
        if kind in ("numpy", "mat"):
            return _numpy(contents.data) if kind == "numpy" else _matlab(contents.data)
        return _literal(contents.text)
    except Exception as error:  # the libraries meet a damaged file with errors of every kind
        raise ValueError(f"{contents.name} cannot be read as {title}: {error!s:.200}") from None


def _numpy(data: bytes) -> Any:
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return loaded
    if not {"format", "shape", "data"} <= set(loaded):
        return dict(loaded)
    return _checked(sparse.load_npz(io.BytesIO(data)))


def _matlab(data: bytes) -> Any:
    """SciPy's reader runs in a process of its own, since a damaged file can crash it."""
    child = subprocess.run([sys.executable, "-P", "-c", _LOAD_MATLAB], input=data, capture_output=True)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it is damaged"
        raise ValueError("it is of version 7.3: save it with -v7" if "v7.3" in cause else cause)
    loaded = pickle.loads(child.stdout)
    if isinstance(loaded.get("Problem"), dict):  # the SuiteSparse collection, with the G-set
        loaded = {"A": loaded["Problem"]["A"]}
    return {name: _checked(value) for name, value in loaded.items() if not name.startswith("__")}


def _checked(value: Any) -> Any:
    """SciPy hands the indices of a sparse matrix to C unchecked."""
    if hasattr(value, "check_format"):
        value.check_format()
    if sparse.issparse(value) and (fault := size_fault(max(value.shape), value.nnz)):
        raise ValueError(fault)
    return value


def _literal(text: str) -> Any:
    """JSON, or else a Python literal. Both would keep only the last value of a repeated key."""
    start = _LITERAL.match(text)
    source = text[start.end() :] if start else text
    try:
        found = json.loads(source, object_pairs_hook=_distinct)
    except json.JSONDecodeError:
        lines_above = "\n" * text.count("\n", 0, len(text) - len(source))
        with warnings.catch_warnings(action="ignore"):  # they come before an error that says the same
            tree = ast.parse(lines_above + _WRAPPER.sub("(", source).strip(), "it", mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Name | ast.Call | ast.BinOp):
                raise ValueError(
                    f"line {node.lineno} has {ast.unparse(node):.40}, which is no number"
                ) from None
            if isinstance(node, ast.Dict):
                _distinct((ast.literal_eval(key), None) for key in node.keys if key)
        found = ast.literal_eval(tree)
    return {start[1]: found} if start and start[1] in ("Q", "J") else found


def _distinct(pairs: Iterable[tuple[Hashable, Any]]) -> dict[Hashable, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r:.60} occurs twice")
        found[key] = value
    return found


def _named(found: Any) -> dict[str, Any]:
    """The parts of a model by their names. A lone matrix that does not say its kind has the name ""."""
    if isinstance(found, tuple | list) and found and isinstance(found[0], Mapping):
        ising = len(found) > 1 and isinstance(found[1], Mapping)  # dimod's to_ising(), or else to_qubo()
        names = ("h", "J", "offset") if ising else ("Q", "offset")
        if ising and found[-1] == "BINARY":  # a printed BinaryQuadraticModel
            return {
                "Q": {(name, name): bias for name, bias in found[0].items()} | found[1],
                "offset": found[2],
            }
        if len(found) > len(names) + (found[-1] == "SPIN"):
            raise ValueError("expected (Q, offset) or (h, J, offset)")
        return dict(zip(names, found, strict=False))
    if not isinstance(found, Mapping) or (found and all(map(_pair, found))):
        return {"": found}
    return dict(found)


def _named_entries(parts: dict[str, Any], name: str, options: Options) -> Entries:
    listed = _listed(parts)
    offset = checks.number_array(parts.pop("offset", 0), "the offset").item()
    fields = parts.pop("h", None) if "J" in parts and not options.graph else None
    key, square = next(iter(parts.items()), ("", None))
    if (
        len(parts) != 1
        or isinstance(square, str)
        or (isinstance(square, Mapping) and not all(map(_pair, square)))
    ):
        raise ValueError(f"{name} must hold one matrix or dict of pairs, or h and J, but holds {listed}")
    if isinstance(square, list) and square and np.shape(square[0]) == (3,) and len(square) != 3:
        square = _distinct(((a, b), weight) for a, b, weight in square)
    labels = None
    if isinstance(square, Mapping):
        square, fields = _with_labels(square, fields)
        labels = convert.labels_of(square, "the pairs", fields)
        square = convert.matrix(square, "the weights", labels)
    entries = from_matrix(square, name, options)
    entries.labels = labels
    entries.kind = None if options.graph else {"Q": "qubo", "J": "ising"}.get(key)
    entries.offset = offset
    if fields is not None:
        if (entries.rows == entries.columns).any():
            raise ValueError(f"{name} gives fields twice: in h, and on the diagonal of J")
        fields = fields if isinstance(fields, Mapping) else np.squeeze(fields)
        entries.add_linear(convert.vector(fields, f"h in {name}", labels, entries.size))
    return entries


def _pair(key: Hashable) -> tuple[Hashable, ...] | None:
    """The two labels in a key. JSON has no tuples, so people write "0,1" or "(0, 1)"."""
    if isinstance(key, str):
        key = tuple(word.strip(" '\"") for word in key.strip("()[] ").split(","))
    return key if isinstance(key, tuple) and len(key) == 2 else None


def _with_labels(pairs: Mapping[Any, Any], fields: Any) -> tuple[Mapping[Any, Any], Any]:
    """The pairs and the fields, with JSON's keys turned back into labels."""
    if not any(isinstance(key, str) for key in pairs):
        return pairs, fields
    words = [str(word) for key in pairs for word in _pair(key) or ()]
    labels = as_labels(words + list(map(str, fields if isinstance(fields, Mapping) else ())))
    if isinstance(fields, Mapping):
        fields = _distinct(zip(labels[len(words) :], fields.values(), strict=True))
    keys = zip(labels[: len(words) : 2], labels[1 : len(words) : 2], strict=True)
    return _distinct(zip(keys, pairs.values(), strict=True)), fields


def _dimod_entries(found: Mapping[str, Any], name: str) -> Entries:
    """What `BinaryQuadraticModel.to_serializable` gives. Reading it needs no dimod."""

    def as_label(label: Any) -> Hashable:
        return tuple(map(as_label, label)) if isinstance(label, list) else label

    given = list(_distinct((as_label(label), None) for label in found["variable_labels"]))
    labels = tuple(convert.sorted_labels(given))
    places = dict(enumerate(convert.positions(given, name, labels, len(labels)).tolist()))
    heads, tails = (np.array([places[k] for k in found[f"quadratic_{end}"]], int) for end in ("head", "tail"))
    biases = checks.number_array(found["quadratic_biases"], "quadratic_biases")
    if not heads.shape == tails.shape == biases.shape or (heads == tails).any():
        raise ValueError("its quadratic terms are damaged")
    entries = Entries(len(labels), heads, tails, biases, lambda _, text: ValueError(f"{name}: {text}"))
    entries.labels = labels
    entries.kind = {"BINARY": "qubo", "SPIN": "ising"}[found["variable_type"]]
    entries.offset = checks.number_array(found["offset"], "the offset").item()
    entries.add_linear(
        convert.vector(dict(zip(given, found["linear_biases"], strict=True)), name, labels, len(labels))
    )
    return entries


def _listed(names: Iterable[Hashable]) -> str:
    return ", ".join(map(str, names))[:80] or "nothing"
