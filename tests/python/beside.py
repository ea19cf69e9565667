"""Imports scull and another framework in the given order, and lets each use the other's work.

usage: beside.py (scull paddle | paddle scull | scull torch | torch scull)
"""

import importlib
import sys

import numpy as np

for name in sys.argv[1:]:
    importlib.import_module(name)

import scull  # noqa: E402
from samples import SENTENCES, classifier, scores_of  # noqa: E402

GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


def double(tensor):
    return scull.Eager(threads=2).call("scale", {"X": tensor}, scale=2)


def use_paddle():
    import paddle

    tensor = paddle.to_tensor(GRID)
    np.testing.assert_array_equal(double(tensor), 2 * GRID)
    np.testing.assert_array_equal(double(paddle.transpose(tensor, [1, 0])), 2 * GRID.T)
    assert scull.Tensor([tensor, tensor[:1]]).lod == [[0, 2, 3]]
    shared = tensor if hasattr(tensor, "__dlpack__") else paddle.utils.dlpack.to_dlpack(tensor)
    back = paddle.utils.dlpack.from_dlpack(double(shared).__dlpack__())
    np.testing.assert_array_equal(back.numpy(), 2 * GRID)
    if hasattr(tensor, "__dlpack__"):
        assert scull.Tensor(tensor).numpy().ctypes.data == tensor.data_ptr()

    # Paddle writes and reads with its own protobuf.
    layer = paddle.nn.Linear(3, 2)
    paddle.jit.save(layer, "linear", input_spec=[paddle.static.InputSpec([None, 3], name="x")])
    (result,) = scull.Session(scull.load_model("linear")).run({"x": tensor}).values()
    np.testing.assert_allclose(result, paddle.jit.load("linear")(tensor).numpy(), atol=1e-5)


def use_torch():
    import torch

    tensor = torch.from_numpy(GRID.copy())
    for view in (tensor, tensor.T, tensor[:, 1:], tensor[0, 0], tensor[:0], tensor[0].expand(4, 3)):
        assert torch.equal(torch.from_dlpack(double(view)), 2 * view)
    for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.bool, torch.complex64):
        typed = tensor.to(dtype)
        back = torch.from_dlpack(scull.Tensor(typed))
        assert (back.dtype, back.data_ptr()) == (dtype, typed.data_ptr())
        assert torch.equal(torch.from_dlpack(scull.Tensor(typed.T)), typed.T)
    assert scull.Tensor([tensor, tensor[:1]]).lod == [[0, 2, 3]]

    tape, leaf = scull.Tape(), tensor.T.clone().requires_grad_()
    x = leaf.detach()
    (gradient,) = tape.gradients(tape.call("matmul_v2", {"X": x, "Y": x}, trans_x=True), [x])
    (leaf.T @ leaf).sum().backward()
    assert torch.equal(torch.from_dlpack(gradient), leaf.grad)


classifier().save("classifier")
scull.save_tensors({"words": SENTENCES}, "feeds.npz")
scores = scull.Session(scull.load_model("classifier")).run(scull.load_tensors("feeds.npz"))["scores"]
np.testing.assert_allclose(scores, scores_of(SENTENCES), atol=1e-5)
use_paddle() if "paddle" in sys.argv else use_torch()
print("works:", *sys.argv[1:])
