"""Makes sequences of calls on `paddle.inference`, whichever that is, and pickles what each returned.

usage: paddle_client.py save|run FOLDER [RESULTS]
"""

import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import paddle
from paddle import inference

IS_PADDLE_2 = paddle.__version__ < "3"
RNG = np.random.default_rng(0)
IMAGE = RNG.standard_normal((2, 3, 6, 6), np.float32)
IDS = np.array([[1, 4], [0, 2]])


def save(folder):
    class Network(paddle.nn.Layer):
        def __init__(self):
            super().__init__()
            self.features = paddle.nn.Sequential(paddle.nn.Conv2D(3, 4, 3), paddle.nn.BatchNorm2D(4))
            self.table = paddle.nn.Embedding(5, 4)

        def forward(self, z_image, a_ids):
            pooled = self.features(z_image).mean([2, 3])
            return paddle.argmax(pooled, 1), pooled + self.table(a_ids).sum(1), pooled > 0

    network = Network()
    network.eval()
    spec = paddle.static.InputSpec
    inputs = [spec([None, 3, None, None], "float32", "z_image"), spec([None, 2], "int64", "a_ids")]
    paddle.jit.save(network, str(folder / "net"), inputs)
    paddle.jit.save(paddle.nn.ReLU(), str(folder / "weightless"), inputs[:1])
    if IS_PADDLE_2:  # Only it has sequences, and only it forces test mode.
        paddle.enable_static()
        rows = paddle.static.data("rows", [None, 4], lod_level=1)
        dropped = paddle.nn.functional.dropout(paddle.static.nn.fc(rows, 3), 0.5)
        fetches = [paddle.static.nn.sequence_pool(dropped, "sum"), dropped]
        executor = paddle.static.Executor()
        executor.run(paddle.static.default_startup_program())
        paddle.static.save_inference_model(str(folder / "ragged"), [rows], fetches, executor)
        program = paddle.static.deserialize_program((folder / "ragged.pdmodel").read_bytes())
        for op in program.global_block().ops:
            if op.type == "dropout":
                op._set_attr("is_test", False)
        (folder / "ragged.pdmodel").write_bytes(program.desc.serialize_to_string())


def files(name="net"):
    program = next(path for path in (Path(f"{name}.json"), Path(f"{name}.pdmodel")) if path.exists())
    return str(program), f"{name}.pdiparams"


def create(config=None):
    config = config or inference.Config(*files())
    config.disable_glog_info()
    config.switch_use_feed_fetch_ops(False)
    config.disable_mkldnn()
    return inference.create_predictor(config)


def inputs_of(predictor):
    return [predictor.get_input_handle(name) for name in predictor.get_input_names()]


def outputs_of(predictor):
    return [predictor.get_output_handle(name) for name in predictor.get_output_names()]


def predict(predictor, *arrays):
    for handle, array in zip(inputs_of(predictor), arrays or (IMAGE, IDS), strict=False):
        handle.copy_from_cpu(array)
    predictor.run()
    return [handle.copy_to_cpu() for handle in outputs_of(predictor)]


def use_names_shapes_and_types():
    predictor = create()
    yield predictor.get_input_names(), predictor.get_output_names()
    yield predict(predictor)
    handles = inputs_of(predictor) + outputs_of(predictor)
    yield [(handle.shape(), handle.type().name, handle.lod()) for handle in handles]
    yield handles[0].copy_to_cpu()


def use_handles_taken_before_the_first_run():
    predictor = create()
    (image, ids), outputs = inputs_of(predictor), outputs_of(predictor)
    for batch in (2, 1, 2):
        image.reshape([batch, 3, 6, 6])
        image.copy_from_cpu(IMAGE[:batch] * batch)
        ids.copy_from_cpu(IDS[:batch])
        predictor.run()
        yield [handle.copy_to_cpu() for handle in outputs]
        predictor.try_shrink_memory()


def use_a_remembered_input():
    predictor = create()
    yield predict(predictor)
    yield predict(predictor, -IMAGE)


def use_arrays_that_change_afterwards():
    predictor, image = create(), IMAGE.copy()
    for handle, array in zip(inputs_of(predictor), (image, IDS), strict=True):
        handle.copy_from_cpu(array)
    image[:] = 0
    predictor.run()
    outputs_of(predictor)[1].copy_to_cpu()[:] = 0
    yield outputs_of(predictor)[1].copy_to_cpu()


def use_a_strided_array():
    yield predict(create(), IMAGE.transpose(0, 1, 3, 2), IDS[::-1])


def use_reshape_after_the_copy():
    predictor = create()
    image, ids = inputs_of(predictor)
    image.copy_from_cpu(IMAGE.ravel())
    image.reshape([2, 3, 4, 9])
    ids.copy_from_cpu(IDS)
    predictor.run()
    yield outputs_of(predictor)[1].copy_to_cpu()


def use_a_model_from_memory():
    program, parameters = (Path(name).read_bytes() for name in files("ragged" if IS_PADDLE_2 else "net"))
    config = inference.Config()
    config.set_model_buffer(program, len(program), parameters, len(parameters))
    yield config.model_from_memory()
    if IS_PADDLE_2:  # Paddle 3 cannot read JSON from memory.
        yield create(config).get_input_names()


def use_a_folder_and_a_name():
    yield predict(create(inference.Config(*(files() if IS_PADDLE_2 else (".", "net")))))


def use_a_model_without_a_parameter_file():
    yield predict(create(inference.Config(*files("weightless"))))


def use_clones_on_threads():
    first = create()
    predictors = [first, first.clone(), first.clone()]
    with ThreadPoolExecutor(3) as threads:
        yield list(
            threads.map(lambda each, factor: predict(each, IMAGE * factor, IDS), predictors, (1, 2, 3))
        )


def use_a_pool():
    config = inference.Config(*files())
    config.disable_mkldnn()
    pool = inference.PredictorPool(config, 2)
    retrieve = getattr(pool, "retrieve", None) or pool.retrive
    yield [predict(retrieve(index), IMAGE + index, IDS) for index in (0, 1)]
    yield outputs_of(retrieve(0))[1].copy_to_cpu()


def use_paddles_tensors():
    predictor = create()
    tensors = [paddle.to_tensor(IMAGE, stop_gradient=False), paddle.to_tensor(IDS)]
    results = predictor.run(tensors)
    yield [(isinstance(result, paddle.Tensor), result.numpy()) for result in results]
    predictor = create()
    for handle, tensor in zip(inputs_of(predictor), tensors, strict=True):
        handle.share_external_data(tensor)
    predictor.run()
    yield outputs_of(predictor)[1].copy_to_cpu()


def use_switches():
    config = inference.Config(*files())
    yield config.prog_file(), config.params_file(), config.use_gpu(), config.ir_optim()
    yield config.cpu_math_library_num_threads(), config.glog_info_disabled(), config.tensorrt_engine_enabled()
    config.set_cpu_math_library_num_threads(10)
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)
    config.delete_pass("fc_fuse_pass")
    config.pass_builder().delete_pass("fc_fuse_pass")
    config.switch_ir_optim(False)
    copy = inference.Config(config)
    config.disable_mkldnn()
    yield config.mkldnn_enabled(), copy.mkldnn_enabled(), copy.ir_optim(), copy.cpu_math_library_num_threads()
    yield predict(create(copy))
    yield inference.get_num_bytes_of_data_type(inference.DataType.INT64), int(inference.PrecisionType.Half)


def use_sequences_in_test_mode():
    predictor = create(inference.Config(*files("ragged")))
    rows = predictor.get_input_handle("rows")
    rows.set_lod([[0, 1, 6]])
    for factor in (1, 2):
        rows.copy_from_cpu(IMAGE[0, 0, :, :4] * factor)
        predictor.run()
        yield [(handle.copy_to_cpu(), handle.lod()) for handle in outputs_of(predictor)]


def misuse_no_model():
    yield predict(create(inference.Config()))


def misuse_missing_files():
    yield predict(create(inference.Config("absent.pdmodel", "absent.pdiparams")))


def misuse_missing_parameters():
    yield predict(create(inference.Config(files()[0], "absent.pdiparams")))


def misuse_an_unknown_input():
    yield create().get_input_handle("absent").shape()


def misuse_an_unknown_output():
    yield create().get_output_handle("absent").shape()


def misuse_a_missing_input():
    yield predict(create(), IMAGE)


def misuse_a_list():
    yield predict(create(), IMAGE.tolist(), IDS)


def misuse_a_wrong_shape():
    yield predict(create(), IMAGE[:, :2], IDS)


def misuse_an_id_out_of_range():
    yield predict(create(), IMAGE, IDS + 9)


def misuse_an_output_before_the_run():
    yield outputs_of(create())[0].copy_to_cpu()


def misuse_an_empty_pool():
    yield bool(inference.PredictorPool(inference.Config(*files()), 0))


def misuse_another_accelerator():
    config = inference.Config(*files())
    config.enable_xpu()
    yield predict(create(config))


def in_a_child(calls):
    """Some misuse ends Paddle's process."""
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            outcome = pickle.dumps(list(calls()))
        except Exception as error:
            outcome = pickle.dumps(f"{type(error).__name__}: {error}")
        os.write(writer, outcome)
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        outcome = pipe.read()
    os.wait()
    return pickle.loads(outcome) if outcome else "crashed"


if __name__ == "__main__":
    if sys.argv[1] == "save":
        save(Path(sys.argv[2]))
    else:
        os.chdir(sys.argv[2])
        names = [name for name in globals().copy() if name.startswith(("use_", "misuse_"))]
        Path(sys.argv[3]).write_bytes(pickle.dumps({name: in_a_child(globals()[name]) for name in names}))
