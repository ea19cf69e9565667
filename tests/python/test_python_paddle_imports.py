"""What `paddle` is under scull.as_paddle, where Paddle is installed and where it is not."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import scull
from harness import SCULL
from samples import doubler, python

PREDICT = """
def predict(folder):
    predictor = inference.create_predictor(inference.Config(folder))
    predictor.get_input_handle("x").copy_from_cpu(np.ones(2, np.float32))
    predictor.run()
    return predictor.get_output_handle("y").copy_to_cpu().tolist()
"""


@pytest.fixture
def without_paddle(tmp_path):
    """Runs an interpreter that has only NumPy and scull, beside a model that doubles."""
    (tmp_path / "site").mkdir()
    for package in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / "site" / package.name).symlink_to(package)
    doubler().save(tmp_path / "model")
    environment = {**os.environ, "PYTHONPATH": f"{SCULL.parents[1] / 'python'}:{tmp_path / 'site'}"}

    def run(*arguments, status=0):
        command = [sys.executable, "-S", *map(textwrap.dedent, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


def test_scull_alone_shadows_nothing(without_paddle):
    assert (
        without_paddle("-c", "import importlib.util, scull; print(importlib.util.find_spec('paddle'))")
        == "None\n"
    )


def test_it_answers_what_clients_ask(without_paddle, tmp_path):
    (tmp_path / "paddle").mkdir()  # As an uninstalled Paddle leaves behind.
    code = """
        import importlib.util, scull.as_paddle
        assert importlib.util.find_spec("paddle") is not None
        import paddle
        assert len([int(part) for part in paddle.__version__.split(".")]) == 3
        print(paddle.is_compiled_with_rocm(), paddle.device.is_compiled_with_cuda(), paddle.get_device())
        print(hasattr(paddle.inference.Config, "set_mkldnn_cache_capacity"), hasattr(paddle, "nn"))
    """
    assert without_paddle("-c", code) == "False False cpu\nTrue False\n"


@pytest.mark.parametrize(
    "use", ["import paddle.nn.functional", "from paddle import nn", "import paddle; paddle.nn"]
)
def test_the_rest_of_paddle_says_what_this_is(without_paddle, use):
    message = without_paddle("-c", f"import scull.as_paddle; {use}", status=1).splitlines()[-1]
    assert "paddle.nn needs PaddlePaddle" in message
    assert "scull.as_paddle" in message


@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("launch", ["app/client.py", "-m app.client"])
def test_an_unedited_client_runs_with_its_arguments_and_its_workers(without_paddle, tmp_path, launch, start):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/neighbour.py").touch()
    (tmp_path / "app/client.py").write_text(
        f"import multiprocessing, sys\nimport numpy as np\nfrom paddle import inference\n{PREDICT}\n"
        f"import {'neighbour' if launch.endswith('.py') else 'app.neighbour'}\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:\n"
        "        print(predict('model'), pool.apply_async(predict, ['model']).get(30))\n"
        "    sys.exit(7)\n"
    )
    assert (
        without_paddle("-m", "scull.as_paddle", *launch.split(), start, status=7) == "[2.0, 2.0] [2.0, 2.0]\n"
    )


def test_a_script_is_the_main_module_for_good_and_knows_its_folder(without_paddle, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/late.py").write_text(
        "import atexit, pickle, sys\nclass Own: pass\nprint(sys.path[0], __file__)\n"
        "atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Own()))) is Own))"
    )
    assert without_paddle("-m", "scull.as_paddle", "app/late.py") == without_paddle("app/late.py")


def test_a_run_on_tensors_takes_their_lods(without_paddle):
    code = """
        import numpy as np, scull.as_paddle
        from paddle import inference
        predictor = inference.create_predictor(inference.Config("model"))
        predictor.get_input_handle("x").set_lod([[0, 3]])
        x = np.ones(3, np.float32)
        print([predictor.run([fed])[0].lod for fed in (scull.Tensor(x, lod=[[0, 1, 3]]), x)])
    """
    assert without_paddle("-c", code) == "[[[0, 1, 3]], []]\n"


@pytest.mark.parametrize(("arguments", "message"), [([], "usage"), (["absent.py"], "no script 'absent.py'")])
def test_the_launcher_explains_mistakes(without_paddle, arguments, message):
    assert message in without_paddle("-m", "scull.as_paddle", *arguments, status=2)


def test_paddle_that_was_imported_first_keeps_all_but_its_inference():
    code = """
        import warnings
        warnings.simplefilter("ignore")
        import paddle
        import scull.as_paddle
        from paddle.inference import Config
        assert Config is paddle.inference.Config
        print(Config.__module__.partition(".")[0], paddle.to_tensor([1, 2]).sum().item())
    """
    assert python(code) == "scull 3\n"


def test_errors_are_of_the_classes_that_clients_catch_and_leave_no_stale_result(without_paddle):
    code = """
        import numpy as np, scull.as_paddle
        from paddle import inference
        predictor = inference.create_predictor(inference.Config("model"))
        x, y = predictor.get_input_handle("x"), predictor.get_output_handle("y")
        for shape in ([2], [2, 2], [3]):
            x.copy_from_cpu(np.ones(shape, np.float32))
            for call in (predictor.run, y.copy_to_cpu):
                try:
                    print(call())
                except scull.Error as error:
                    print(isinstance(error, RuntimeError) and isinstance(error, ValueError))
    """
    assert without_paddle("-c", code).splitlines() == [
        "None",
        "[2. 2.]",
        "True",
        "True",
        "None",
        "[2. 2. 2.]",
    ]


def test_ten_predictors_that_ask_for_ten_threads_share_one_for_each_processor(without_paddle):
    code = """
        import os, numpy as np, scull.as_paddle
        from paddle import inference
        before = len(os.listdir("/proc/self/task"))
        config = inference.Config("model")
        config.set_cpu_math_library_num_threads(10)
        predictors = [inference.create_predictor(config) for _ in range(10)]
        for predictor in predictors:
            predictor.get_input_handle("x").copy_from_cpu(np.ones(1 << 22, np.float32))
            predictor.run()
        print(len(os.listdir("/proc/self/task")) - before + 1)
    """
    assert int(without_paddle("-c", code)) == min(10, scull.count_usable_processors())
