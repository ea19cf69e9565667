#include "framework/compose.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

SCULL_REGISTER_OP(broadcast_tensors)
    .Doc("Each of X, expanded to the shape that all of them broadcast to.")
    .Input("X", kList)
    .Output("Out", kList)
    .InPir()
    .LowersTo([](Builder& b) {
      std::vector<Value> tensors = b.Inputs("X");
      const Value shape = BroadcastShape(tensors);
      for (Value& tensor : tensors) tensor = Expand(tensor, shape);
      b.Set("Out", tensors);
    });

}  // namespace
}  // namespace scull::operators
