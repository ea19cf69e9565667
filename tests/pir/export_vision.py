"""usage: export_vision.py MODEL SIZE

Saves one of paddle.vision's models as ./model in this Paddle's own format, with feeds.npz and expected.npy.
"""

import sys

import numpy as np
import paddle

name, size = sys.argv[1], int(sys.argv[2])
paddle.seed(0)
model = getattr(paddle.vision.models, name)(num_classes=10)
shape = [1 if name == "LeNet" else 3, size, size]
images = np.random.default_rng(0).standard_normal([2, *shape], "float32")

# With the batch's own statistics, the signal neither fades nor explodes on its way through random weights.
for layer in model.sublayers():
    if hasattr(layer, "_momentum"):
        layer._momentum = 0.0
with paddle.no_grad():
    model(paddle.randn([4, *shape]))
    model.eval()
    np.save("expected.npy", paddle.utils.flatten(model(paddle.to_tensor(images)))[0].numpy())
np.savez("feeds.npz", images=images)
paddle.jit.save(model, "./model", [paddle.static.InputSpec([None, *shape], name="images")])
