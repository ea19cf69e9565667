"""Takes steps of fine-tuning in PyTorch, and prints the seconds of the fastest.

usage: torch_tuning.py NETWORK DATA.npz THREADS STEPS LAYOUT
"""

import sys
import time

import numpy as np
import torch
import torchvision


def build(name: str) -> torch.nn.Module:
    if name != "bert_base":
        return torchvision.models.get_model(name)
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, 0.0, "gelu", batch_first=True)
    return torch.nn.TransformerEncoder(layer, 12, enable_nested_tensor=False)


def main(name: str, data: str, threads: str, steps: str, layout: str) -> None:
    torch.set_num_threads(int(threads))
    torch.set_flush_denormal(True)
    memory_format = getattr(torch, layout)
    network = build(name).to(memory_format=memory_format)
    x, label = (torch.from_numpy(np.load(data)[key]) for key in ("x", "label"))
    x = x.to(memory_format=memory_format)
    optimizer = torch.optim.Adam(network.parameters(), 1e-5, fused=True)
    ends = [time.perf_counter()]
    for _ in range(int(steps)):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(network(x), label).backward()
        optimizer.step()
        ends.append(time.perf_counter())
    print(np.diff(ends).min())


if __name__ == "__main__":
    main(*sys.argv[1:])
