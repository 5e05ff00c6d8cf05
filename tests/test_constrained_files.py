"""LP, OPB, CNF, WCNF, QAPLIB and dimod's files, and the commands that solve them."""

import json
import lzma
import shutil

import dimod
import pytest

import jaxspin as js
from jaxspin.cli import main

LP = """\\ Minimize is only a comment here
Maximize
 obj: 3 x + 3 y + [ 4 x * b ] / 2 + 10
Subject To
 room: 7 x + 5 y + b <= 25
Bounds
 0 <= b <= 1
General
 x y b
End
"""
OPB = """* #variable= 3 #constraint= 2
min: +2 x1 -3 x2 ~x10 + 1 x10 ;
+1 x1 +1 x10 >= 1 ;
+2 x1 x2
  -1 ~x2 = 2;
"""
SAMPLES = {
    "model.lp": (LP, 26, {"x": 2, "y": 2, "b": 1}),
    "model.opb": (OPB, -1, {"x1": 1, "x2": 1, "x10": 0}),
    "satlib.cnf": ("c two a line\np cnf 2  3\n 1 2 0 -1\n0\n-1 2 0\n%\n0\n", 0, {1: 0, 2: 1}),
    "old.wcnf": ("p wcnf 2 3 10\n10 1 2 0\n7 -1 0\n9 -2 0\n", 7, {1: 1, 2: 0}),
    "new.wcnf": ("c since 2022\nh 1 2 0\n70 -1 0\n9 -2 0\n0 1 0\n", 9, {1: 0, 2: 1}),
}


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        main(list(map(str, arguments)))
    assert end.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("name", SAMPLES)
def test_files_keep_their_sense_and_constant(name, tmp_path):
    text, best, solution = SAMPLES[name]
    (tmp_path / name).write_text(text)
    (tmp_path / "windows").write_bytes(lzma.compress(("\ufeff" + text.replace("\n", "\r\n")).encode()))
    for path in tmp_path / name, tmp_path / "windows":
        result = js.solve(js.read_problem(path))
        assert (result.best, result.solution) == (best, solution)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.cnf", "p cnf 2 1\n1 3 0\n", "line 2: there is no variable 3"),
        ("a.cnf", "p cnf 2 3\n1 2 0\n", "line 1: this announces 3 clauses"),
        ("a.cnf", "p cnf 2 1\n1 x 0\n", "line 2: expected a literal"),
        ("a.wcnf", "h 1 2 0\n3 1\n", "line 2: the last clause"),
        ("a.wcnf", "-3 1 0\n", "line 1: expected a weight"),
        ("a.opb", "min: +1 x1 ;\n\n+1 x1 >= 1", "line 3: this does not end with ';'"),
        ("a.opb", "* c\n+1 x1 >= 1\n+1 x2 >= 1;", "line 2: expected 'min:' or one constraint"),
        ("a.opb", "min: +1 x1 +2 +3 x2;", "line 1: expected a term"),
        ("a.opb", OPB.rsplit("+2", 1)[0], "announces 2 constraints"),
        ("a.lp", LP.replace("x y b", "x b"), "'y' is continuous"),
        ("a.lp", LP.replace("End", ""), "cut short"),
        ("a.lp", LP.replace("<= 25", "<= <="), "line 5: dimod's LP reader"),
        ("a.lp", LP.replace("] / 2", "]"), "dimod's LP reader refused the file: check"),
        ("a.lp", LP.replace("End", "SOS\n s: S1:: x:1 y:2\nEnd"), "line 10: the section 'SOS'"),
        ("a.lp", LP.replace("End", "Semi-continuous\n x\nEnd"), "line 10: the section 'Semi-c"),
        ("a.lp", LP.replace("Bounds", "Lazy Constraints\n x <= 1\nBounds"), "line 6: the section 'Lazy"),
        ("a.lp", LP.replace("Bounds", "User Cuts\n x <= 1\nBounds"), "line 6: the section 'User"),
        ("a.lp", LP.replace("End", "Minimize\n x\nEnd"), "line 10: .* second objective"),
        ("a.lp", LP + LP, "line 10: 'End' closes the file"),
        ("a.lp", LP.replace("25", "25; x <= 1"), "line 5: .* hides"),
        ("a.lp", LP.replace("room:", "room: b = 1 ->"), "line 5: .* indicator"),
        ("a.lp", LP.replace("0 <= b <= 1", "b = 2").replace("y b", "y\nBin b"), "line 7: 'b' is binary"),
        ("a.lp", LP.replace("5 y", "5 y[0]"), "line 5: .* square brackets"),
        ("a.lp", LP.replace("5 y", "5 inflow"), "line 5: .*'inflow'.* inf or nan"),
        ("a.lp", LP.replace("5 y", "5 bin"), "line 5: .*'bin'.* keyword"),
        ("a.lp", LP.replace("<= 25", "=< 25"), "line 5: .* write comparisons"),
        ("a.lp", LP.replace("<= 25", "< 25"), "line 5: .* write comparisons"),
        ("a.lp", LP.replace("room:", "room: 2 <="), "line 5: .* range"),
        ("a.lp", LP.replace("25", "2 y"), "line 5: .* only a number"),
        ("a.lp", LP.replace("25", "25\n room: x <= 1"), "line 6: .* named 'room'"),
        ("a.cqm", "DIMODCQM and nothing more", "dimod can read"),
    ],
)
def test_a_bad_file_is_named_with_its_line(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        js.read_problem(tmp_path / name)


@pytest.mark.parametrize(
    ("objective", "row", "bounds", "best", "solution"),
    [
        ("x + y", "x + y <= 2", "x <= 0", 1, {"x": 0, "y": 1}),
        ("- x - y", "x + y >= 0", "x = 1", -1, {"x": 1, "y": 0}),
        ("- x - y", "x + y >= 0", "0.5 <= x <= 7", -1, {"x": 1, "y": 0}),
        ("x + 2 y + 7 one", "x + y + one <= 2", "one = 1\n no = 0", 9, {"x": 0, "y": 1, "one": 1, "no": 0}),
        ("2 x + y + 10 c", "x + y + 3 c <= 1.3", "c = 0.1", 3, {"x": 1, "y": 0}),
        ("x + y", "0x + y <= 0", "", 1, {"x": 1, "y": 0}),
        ("0xa + x + y", "y <= 0", "xa = 1", 1, {"xa": 1, "x": 1, "y": 0}),
    ],
)
def test_lp_bounds_are_honoured(objective, row, bounds, best, solution, tmp_path):
    path = tmp_path / "a.lp"
    path.write_text(f"Max\n {objective}\nst\n {row}\nBounds\n {bounds}\nBinary\n x y\nsemi\nsos\nEnd\n")
    problem = js.read_problem(path)
    for result in js.solve(problem), js.anneal(problem, 8, sweeps=20, seed=1):
        assert (result.best, result.solution) == (best, solution)


def test_options_count_as_the_output_does(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "three.dat").write_text("3\n\n0 5 0\n0 0 1\n0 0 0\n\n0 9 2\n9 0 9\n9 1 0\n")
    (tmp_path / "path.col").write_text("p edge 3 2\ne 1 2\ne 2 3\n")
    (tmp_path / "start").write_text("3 1 2\n")

    def solution(*arguments):
        return json.loads(run(capsys, *arguments, "--json", "--replicas", 1, "--sweeps", 1))["solution"]

    assert solution("qap", "three.dat", "--clamp", "1=2,2=3") == [2, 3, 1]
    assert solution("qap", "three.dat", "--clamp", "1=3,2=1", "--initial", "start") == [3, 1, 2]
    assert solution("color", "path.col", "--colors", 2, "--clamp", "1=0,2=1,3=1") == [0, 1, 1]
    with pytest.raises(SystemExit):
        main(["qap", "three.dat", "--clamp", "1=0"])
    assert "gives 0 to 1, which must be a whole number from 1 to 3" in capsys.readouterr().err


def test_a_search_without_replicas_draws_its_solution(tmp_path):
    (tmp_path / "a.lp").write_text(LP)
    (axes,) = js.solve(js.read_problem(tmp_path / "a.lp")).plot().axes
    assert axes.get_title().startswith("Best value 26, the proven optimum")
    names = [label.get_text() for label in axes.get_xticklabels()]
    assert dict(zip(names, axes.lines[0].get_ydata(), strict=True)) == SAMPLES["model.lp"][2]


def test_dimods_files_and_qbsolvs(tmp_path):
    x, y = dimod.Binaries("xy")
    cqm = dimod.CQM()
    cqm.set_objective(5 - x - 2 * y)
    cqm.add_constraint(x + y <= 1)
    for model, value in (cqm, 3), (5 - x - 4 * y, 1):
        with model.to_file() as source, (tmp_path / "model").open("wb") as file:
            shutil.copyfileobj(source, file)
        assert js.read_problem(tmp_path / "model").value({"x": 0, "y": 1}) == value
    (tmp_path / "small.qubo").write_text("p qubo 0 2 2 1\n0 0 -1\n1 1 -2\n0 1 4\n")
    assert js.read_problem(tmp_path / "small.qubo").value([1, 1]) == 1


def test_the_commands(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.lp").write_text(LP)
    facts = json.loads(run(capsys, "solve", "model.lp", "--json", "--out", "run.npz", "--solution", "x.csv"))
    assert (facts["best"], dict(zip(facts["labels"], facts["solution"], strict=True))) == SAMPLES["model.lp"][
        1:
    ]
    assert "x,2" in (tmp_path / "x.csv").read_text()
    assert "x = 2" in run(capsys, "report", "run.npz")
    assert "Feasible" in run(
        capsys, "solve", "model.lp", "--replicas", 5, "--sweeps", 20, "--plot", "run.png"
    )

    (tmp_path / "three.dat").write_text("3\n\n0 5 0\n0 0 1\n0 0 0\n\n0 9 2\n9 0 9\n9 1 0\n")
    facts = json.loads(run(capsys, "qap", "three.dat", "--json"))
    assert (facts["best"], facts["solution"]) == (11, [1, 3, 2])

    (tmp_path / "triangle.col").write_text("p edge 3 3\ne 1 2\ne 2 3\ne 1 3\n")
    for colors, best in (2, 1), (3, 0):
        assert json.loads(run(capsys, "color", "triangle.col", "--colors", colors, "--json"))["best"] == best


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ("0 <= x <= 1e17", "no upper bound within ±2"),
        ("-1e17 <= x <= 5", "no lower bound within ±2"),
        ("1e17 <= x <= 2e17", "allow no value within ±2"),
        ("-2e17 <= x <= -1e17", "allow no value within ±2"),
    ],
)
def test_bounds_beyond_the_largest_integer_are_named(tmp_path, bounds, message):
    (tmp_path / "wide.lp").write_text(f"Maximize\n obj: x\nBounds\n {bounds}\nGeneral\n x\nEnd\n")
    with pytest.raises(ValueError, match=f"wide.lp.*'x' .*{message}"):
        js.read_problem(tmp_path / "wide.lp")
