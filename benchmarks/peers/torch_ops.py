"""The operator workloads in PyTorch."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from . import Array, Forms, Workload
from .feeds import load_feeds

Tensors = dict[str, Tensor]


def gap_layout(offsets: Array, context: int) -> tuple[Array, Array]:
    """Lays the sequences end to end with zero rows between.

    Returns the source of each row, which for a zero row is one past the last, and the real output rows.
    """
    pad, total = context // 2, offsets[-1]
    rows = np.arange(total) + pad * np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    source = np.full(rows[-1] + context, total)
    source[rows + pad] = np.arange(total)
    return source, rows


def sequence_conv(workload: Workload, feeds: Tensors) -> Forms:
    n, m, context = workload["n"], workload["m"], workload["context"]
    layout = gap_layout(feeds["x.lod0"].cpu().numpy(), context)
    source, rows = (torch.from_numpy(indices).to(feeds["x"].device) for indices in layout)

    def by_convolution(x: Tensor, weights: Tensor) -> Tensor:
        image = x.index_select(0, source).view(1, 1, -1, n).permute(0, 3, 1, 2)
        y = torch.nn.functional.conv2d(image, weights.view(1, context, n, m).permute(3, 2, 0, 1))
        return y.permute(0, 2, 3, 1).reshape(-1, m).index_select(0, rows)

    def by_products(x: Tensor, weights: Tensor) -> Tensor:
        spaced, taps = x.index_select(0, source), weights.view(context, n, m)
        count = len(spaced) - context + 1
        y = spaced[:count] @ taps[0]
        for k in range(1, context):
            y.addmm_(spaced[k : k + count], taps[k])
        return y.index_select(0, rows)

    for form in (by_convolution, by_products):
        inputs = [torch.cat([feeds["x"], feeds["x"].new_zeros(1, n)]), feeds["w"].clone()]
        if workload.get("grad"):
            y = form(*(tensor.requires_grad_() for tensor in inputs))
            yield partial(torch.autograd.grad, y, inputs, feeds["g"], retain_graph=True)
        else:
            yield partial(form, *inputs)


def concat(workload: Workload, feeds: Tensors) -> Forms:
    parts, axis = [feeds[f"x{i}"] for i in range(workload["count"])], workload["axis"]
    whole, sizes = torch.cat(parts, axis), [part.shape[axis] for part in parts]
    if workload.get("grad"):
        yield partial(torch.split_with_sizes_copy, whole, sizes, axis, out=parts)
    else:
        yield partial(torch.cat, parts, axis, out=whole)


def expand_v2(workload: Workload, feeds: Tensors) -> Forms:
    if workload.get("grad"):
        yield partial(feeds["g"].sum_to_size, workload["shape"])
    else:
        yield partial(feeds["x"].new_empty(workload["target"]).copy_, feeds["x"])


def sequence_mask(workload: Workload, feeds: Tensors) -> Forms:
    out = feeds["x"].new_empty(workload["count"], workload["width"], dtype=getattr(torch, workload["dtype"]))
    lengths, steps = feeds["x"].to(out.dtype)[:, None], torch.arange(workload["width"]).to(out)
    yield partial(torch.lt, steps, lengths, out=out)


def argsort(workload: Workload, feeds: Tensors) -> Forms:
    axis = workload["axis"]
    if workload.get("grad"):
        yield partial(torch.empty_like(feeds["g"]).scatter_, axis, feeds["i"], feeds["g"])
    else:
        outputs = tuple(torch.sort(feeds["x"], dim=axis))
        yield partial(torch.sort, feeds["x"], dim=axis, stable=True, out=outputs)


FORMS_BY_OP = {op.__name__: op for op in (sequence_conv, concat, expand_v2, sequence_mask, argsort)}


def forms(workload: Workload, case: str, threads: int) -> Forms:
    torch.set_num_threads(threads)
    feeds = {name: torch.from_numpy(array) for name, array in load_feeds(case).items()}
    return FORMS_BY_OP[workload["op"]](workload, feeds)
