"""Runs under Paddle 2.6. For each folder named on a line, runs its `converted` model on its feeds.npz."""

import sys

import numpy as np
import paddle


def run(folder):
    executor, arrays, feeds = paddle.static.Executor(), np.load(f"{folder}/feeds.npz"), {}
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, names, fetches = paddle.static.load_inference_model(f"{folder}/converted/model", executor)
        for name in names:
            feeds[name] = paddle.base.core.LoDTensor()
            feeds[name].set(arrays[name], paddle.CPUPlace())
            if f"{name}.lod0" in arrays:
                feeds[name].set_lod([arrays[f"{name}.lod0"].tolist()])
        results = executor.run(program, feeds, fetches, return_numpy=False)
        np.savez(f"{folder}/paddle2.npz", *[np.array(result) for result in results])


paddle.enable_static()
for line in sys.stdin:
    try:
        run(line.strip())
        print("ok", flush=True)
    except Exception as error:
        print(repr(str(error)[-1500:]), flush=True)
