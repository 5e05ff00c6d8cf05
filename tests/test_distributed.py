"""Two processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest import mock

import jax
import pandas as pd
import pytest

from jaxspin.runtime import allgather

JOIN = """
import json, os, sys, warnings, jax, numpy as np, jaxspin as js, jobs
address, rank = os.environ["JAX_COORDINATOR_ADDRESS"], int(os.environ["SLURM_PROCID"])
jax.distributed.initialize(address, 2, rank, coordinator_bind_address=address)
"""


def launch(*arguments, cwd=Path(__file__).parent):
    """As srun would, with one device in the first process and two in the second."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = os.environ | {
        "JAX_PLATFORMS": "cpu",
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_NODELIST": "localhost",
        "SLURM_NTASKS": "2",
        "SLURM_LOCALID": "0",
    }
    return [
        subprocess.Popen(
            [sys.executable, *arguments],
            env=environment | {"SLURM_PROCID": str(rank), "JAX_NUM_CPU_DEVICES": str(rank + 1)},
            cwd=cwd[rank] if isinstance(cwd, list) else cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]


def outputs(processes, statuses=(0, 0)):
    try:
        said = [process.communicate(timeout=120) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == list(statuses), said
    return said


def answers(script):
    """What each process leaves in `answer`."""
    processes = launch("-c", f"{JOIN}{textwrap.dedent(script)}\nprint(json.dumps(answer))")
    return [json.loads(out.splitlines()[-1]) for out, _ in outputs(processes)]


def test_both_get_the_result_of_one_process():
    first, second = answers("""
        import jaxspin.runtime.allgather
        js.runtime.process_group._POOLED, js.runtime.allgather.PARCEL = 2**14, 2**13
        answer = jobs.digests(distributed=True, threads=1 + rank), None if rank else jobs.digests()
    """)
    assert first[0] == second[0] == first[1]


@pytest.mark.devices
def test_they_split_the_work_and_agree_on_seeds_stops_and_refusals():
    first, second = answers("""
        from jaxspin.annealing import execution
        problem, firsts, anneal_batch = js.Partition(range(1, 21)), [], execution.anneal_batch
        def noted(plan, buffers, call, first):
            if rank and len(firsts) == 2:
                call.control.reason = "time limit"
            firsts.append(first)
            anneal_batch(plan, buffers, call, first)
        execution.anneal_batch = noted
        cut = js.anneal(problem, 40_000, 3, threads=1, distributed=True)
        execution.anneal_batch = anneal_batch
        whole = js.anneal(problem, **cut.settings)
        none = js.anneal(problem, 9, 10**9, time_limit=0.3 * rank, distributed=True)
        try:
            js.anneal(problem, 9 + rank, distributed=True)
        except ValueError as error:
            refusal = str(error)
        group, failures = js.runtime.process_group.ProcessGroup.of(True), []
        def in_a_batch():
            with group.together():
                group.in_touch(js.runtime.stopping.Control(1), lambda: 1 / (1 - rank))
        for call in in_a_batch, lambda: js.anneal(problem, rank, distributed=True):
            try:
                call()
            except (ValueError, ZeroDivisionError) as error:
                failures += group.gathered(str(error))
        held = [3, 7][:: 1 - 2 * rank]
        js.anneal(problem, 9, 1, clamp=dict.fromkeys(held, 1), distributed=True)
        prefix = bool((whole.states[: cut.replicas] == cut.states).all())
        answer = {
            "firsts": firsts,
            "cut": [cut.seed, cut.replicas, cut.stopped, prefix],
            "none": [none.replicas, none.stopped, none.solution.tolist()],
            "refusal": refusal,
            "failures": failures,
        }
    """)
    own, others = first.pop("firsts"), second.pop("firsts")
    assert first == second
    assert not set(own) & set(others)
    assert 0 < first["cut"][1] <= others[2]
    assert first["cut"][2:] == ["time limit", True]
    assert first["failures"] == [
        "process 1 has failed: division by zero",
        "division by zero",
        "replicas must be at least 1, not 0",
        "process 0 has failed: replicas must be at least 1, not 0",
    ]
    assert first["none"][:2] == [0, "time limit"]
    assert "differ in problem, settings or version" in first["refusal"]


def test_a_slow_process_outlasts_the_timeout_of_a_meeting(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_collective_timeout_seconds=5")
    assert (
        answers("""
        import time
        group = js.runtime.process_group.ProcessGroup.of(True)
        control = js.runtime.stopping.Control(1)
        answer = group.gathered(group.in_touch(control, lambda: time.sleep(7 * rank) or rank))
    """)
        == [[0, 1]] * 2
    )


@pytest.mark.parametrize(
    "command",
    [
        "partition numbers.txt --replicas 3000 --sweeps 5 --out run.npz",
        "tsp --replicas 300 --steps 50",
        "recall patterns.txt --noise 0.2 --copies 300",
    ],
)
def test_of_a_command_only_the_first_process_reports(tmp_path, command):
    (tmp_path / "numbers.txt").write_text("4 5 6 7 8 31")
    (tmp_path / "patterns.txt").write_text("1 1 1 0 0 0\n1 0 1 0 1 0\n")
    (first, _), (second, _) = outputs(
        launch("-m", "jaxspin", *command.split(), "--json", "--distributed", cwd=tmp_path)
    )
    assert second == ""
    assert "seed" in json.loads(first)


def test_inputs_are_needed_everywhere_and_outputs_only_in_the_first_process(tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    (folders[0] / "runs").mkdir(parents=True)
    folders[1].mkdir()
    command = "-m", "jaxspin", "partition", "numbers.txt", "--out", "runs/run.npz", "--distributed"
    (folders[0] / "numbers.txt").write_text("4 5 6 7 8")
    for _, error in outputs(launch(*command, cwd=folders), (2, 2)):
        assert "No such file" in error
        assert error.count("\n") == 1
    (folders[1] / "numbers.txt").write_text("4 5 6 7 8")
    outputs(launch(*command, cwd=folders))
    assert (folders[0] / "runs/run.npz").exists()


def test_ctrl_c_in_one_process_ends_a_dense_recall_in_both():
    assert (
        answers("""
        import _thread, threading
        memory = js.Memory(np.random.default_rng(0).choice([-1, 1], (600, 20)), "polynomial")
        memory.recall(memory.patterns, temperature=1, sweeps=1, distributed=True)
        if rank:
            threading.Timer(1, _thread.interrupt_main).start()
        answer = memory.recall(memory.patterns, temperature=1, sweeps=10**7, distributed=True).stopped
    """)
        == ["interrupt"] * 2
    )


def test_a_sweep_stops_at_ctrl_c_and_resumes(tmp_path):
    command = [
        "-m",
        "jaxspin",
        "sweep",
        "partition",
        "numbers.txt",
        "--vary",
        "sweeps=20000:20079:80",
        "--out",
    ]
    (tmp_path / "numbers.txt").write_text("4 5 6 7 8 31")
    shared, processes = tmp_path / "shared.csv", launch(*command, "shared.csv", "--distributed", cwd=tmp_path)
    while not (shared.exists() and shared.read_text().count("\n") > 2):
        with pytest.raises(subprocess.TimeoutExpired):
            processes[0].wait(0.01)
    processes[1].send_signal(signal.SIGINT)
    outputs(processes, (130, 130))
    begun = shared.read_text()
    assert begun.count("\n") < 81

    outputs(launch(*command, "shared.csv", "--distributed", cwd=tmp_path))
    (tmp_path / "alone.csv").write_text("".join(begun.splitlines(keepends=True)[:2]))
    subprocess.run([sys.executable, *command, "alone.csv"], cwd=tmp_path, check=True)
    tables = [
        pd.read_csv(path).filter(regex="^(?!seconds|time_to)") for path in (shared, tmp_path / "alone.csv")
    ]
    assert tables[0].equals(tables[1])

    for _, error in outputs(
        launch(*command, "shared.csv", "--distributed", "--replicas=7", cwd=tmp_path), (2, 2)
    ):
        assert "holds a sweep with another" in error


@pytest.mark.devices
def test_without_a_launcher_the_refusal_says_how_to_launch():
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "OMPI", "KUBERNETES", "JAX_CO"))
    }
    environment["TPU_SKIP_MDS_QUERY"] = "1"
    command = [sys.executable, "-m", "jaxspin", "partition", "-", "--distributed"]
    done = subprocess.run(command, input="1 2 3", env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert "launched by srun or mpirun" in done.stderr


@pytest.mark.parametrize(
    ("environment", "address"),
    [
        ({"JAX_COORDINATOR_PORT": "7000"}, "node03:7000"),
        ({"JAX_COORDINATOR_ADDRESS": "127.0.0.1:5000"}, "127.0.0.1:5000"),
        ({"JAX_COORDINATOR_BIND_ADDRESS": "127.0.0.2:5000"}, "127.0.0.2:5000"),
    ],
)
@pytest.mark.devices
def test_the_coordinator_listens_only_at_its_own_address(monkeypatch, environment, address):
    slurm = {"JOB_ID": "1", "STEP_NODELIST": "node[03-04]", "NTASKS": "2", "PROCID": "0", "LOCALID": "0"}
    for name, text in ({f"SLURM_{name}": text for name, text in slurm.items()} | environment).items():
        monkeypatch.setenv(name, text)
    monkeypatch.setattr(jax.distributed, "initialize", initialize := mock.Mock())
    allgather.join()
    initialize.assert_called_once_with(coordinator_bind_address=address)
