#include "framework/device_stream.h"
#include "framework/op_info.h"
#include "framework/tensor_access.h"
#include "scull/kernel.h"
#include "scull/op_schema.h"

namespace scull::internal {
namespace {

void Transfer(KernelContext& ctx) {
  const Tensor& from = ctx.Input("X");
  Tensor& to = ctx.Output("Out");
  if (!from.type().known()) return;  // Its branch has not run, which is for the reader to judge.
  // Only a feed or a moved value can be in the right place already, and those stay as they are meanwhile.
  if (from.device() == to.device()) return TensorAccess::SetMemory(to, from.bytes());
  static_cast<DeviceStream&>(ctx.cuda())
      .Copy(to.bytes(), to.device(), from.bytes(), from.device(), from.byte_size());
}

SCULL_REGISTER_OP(private_transfer)
    .Doc("X on the device that the plan chose for Out.")
    .Input("X", kMayLackValue)
    .Output("Out", kMayLackValue)
    .Is(kMovesOnly)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", ctx.Input("X").type()); });
SCULL_REGISTER_KERNEL(private_transfer, Device::kCuda, Transfer);

}  // namespace
}  // namespace scull::internal
