"""Where MPI_Init would end the process, scull works alone or says what is wrong."""

import json
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from harness import SCULL, assert_mentions, report
from launcher import complaints, finish, mpi_environment, needs_mpi, start
from learner import TRAIN, text, write_files

pytestmark = needs_mpi
EVAL = ["eval", "learner.pbtxt", "--data=train.npz"]
HOST = SCULL.with_name("mpi_host_test")


@pytest.fixture(autouse=True)
def _learner():
    write_files()
    Path("learner.pbtxt").write_text(text(rate=0))


def in_turn(*commands, status=0, **options):
    script = " && ".join(shlex.join(map(str, command)) for command in commands)
    return finish(start(*[["sh", "-c", script]] * 2, **options), status)


def check_training_and_scoring(**options):
    words = ["eval", "out", "--data=train.npz", "--attach=cross_entropy"]
    done = in_turn([SCULL, *TRAIN, "--out=out", "--json"], [SCULL, *words, "--json"], **options)
    trained, end = json.JSONDecoder().raw_decode(done.stdout)
    assert trained["ranks"] == 2
    assert json.loads(done.stdout[end:]) == pytest.approx(report(*words), 1e-6)


def test_eval_may_follow_train():
    check_training_and_scoring()


@pytest.mark.parametrize(
    "first", [[HOST, "--gtest_filter=*StopsAll*"], [SCULL, *EVAL]], ids=["host", "scull"]
)
def test_training_after_mpi_has_ended_is_refused(first):
    done = in_turn(first, [SCULL, *TRAIN], status=1)
    assert_mentions(complaints(done)[0], "already started MPI", "mpirun of its own")
    assert "MPI_Init" not in done.stderr


def refusal_under(**variables):
    environment = mpi_environment() | variables
    done = subprocess.run([SCULL, *TRAIN], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    return message


@pytest.mark.parametrize("protocol", [{"PMI_SIZE": "2", "PMI_RANK": "0"}, {"PMIX_RANK": "0"}], ids=str)
def test_a_launcher_without_pmix_is_refused(protocol):
    slurm = {"SLURM_JOBID": "1", "SLURM_STEPID": "0", "SLURM_NODELIST": "localhost"}
    assert_mentions(refusal_under(SLURM_STEP_NUM_TASKS="2", **slurm, **protocol), "no PMIx server", "mpirun")


def test_tasks_without_mpi_train_no_copies(monkeypatch):
    assert_mentions(refusal_under(SLURM_STEP_NUM_TASKS="2"), "2 tasks", "srun --mpi=pmix")
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    report(*EVAL)
    finish(start([SCULL, *TRAIN]), 0)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "1")
    report(*TRAIN)


def test_the_variables_of_an_ended_job_are_refused():
    # This keeps the port from others, and nothing listens on it.
    with socket.socket() as placeholder:
        placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        placeholder.bind(("127.0.0.1", 0))
        server = f"1.0;tcp4://127.0.0.1:{placeholder.getsockname()[1]}"
        job = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_MCA_ess": "^singleton", "PMIX_NAMESPACE": "2"}
        assert_mentions(refusal_under(PMIX_RANK="0", PMIX_SERVER_URI4=server, **job), "launcher has ended")


def test_finalizing_releases_the_ranks_of_a_broken_exchange():
    command = [HOST, "--gtest_also_run_disabled_tests", "--gtest_filter=*HalfDone"]
    assert "mine" in finish(start(command, command), 1).stdout
