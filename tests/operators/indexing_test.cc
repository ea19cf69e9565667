// What Paddle leaves unchecked or undefined in the ops that take indices.
#include <cmath>

#include "scull/eager.h"
#include "scull/program_builder.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

template <typename T>
Tensor Vector(const std::vector<T>& elements) {
  return Tensor::From(elements, {std::ssize(elements)});
}

TEST(Indexing, RefusesIndicesThatDoNotFit) {
  Eager eager;
  const Tensor x = Vector(Floats{1, 2, 3});
  const Tensor one = Vector(Floats{9});
  const auto put = [&](const Tensor& index) {
    eager.Call("index_put", {{"x", {x}}, {"indices", {index}}, {"value", {one}}});
  };
  EXPECT_ERROR(put(Vector(Longs{0, -4})), "element 1 of the indices is -4, but its axis has size 3");
  EXPECT_ERROR(put(one), "indices must be int32, int64 or bool");
  EXPECT_ERROR(put(Tensor::Zeros({DType::kBool, {4}})), "a mask of shape [4] does not fit");
  EXPECT_ERROR(put(Tensor::Zeros({DType::kBool, {3, 1}})), "indices are for more axes than x [3] has");

  const auto put_along = [&](const Longs& index) {
    eager.Call("put_along_axis", {{"Input", {x}}, {"Index", {Vector(index)}}, {"Value", {one}}},
               {{"Axis", 0}});
  };
  EXPECT_ERROR(put_along({3}), "is 3, but its axis has size 3");
  EXPECT_ERROR(put_along({0, 1}), "Value [1] must cover Index [2]");

  const auto repeat = [&](const Longs& repeats) {
    eager.Call("repeat_interleave", {{"X", {x}}, {"RepeatsTensor", {Vector(repeats)}}});
  };
  EXPECT_ERROR(repeat({1, -1, 1}), "element 1 of RepeatsTensor is -1");
  EXPECT_ERROR(repeat({1, INT64_MAX, 1}), "overflows");

  const auto send = [&](int64_t from, int64_t to) {
    eager.Call("graph_send_recv",
               {{"X", {x}}, {"Src_index", {Vector(Longs{from})}}, {"Dst_index", {Vector(Longs{to})}}});
  };
  EXPECT_ERROR(send(-1, 0), "element 0 of Src_index is -1, but there are 3 rows");
  EXPECT_ERROR(send(0, 3), "element 0 of Dst_index is 3, but there are 3 rows");
}

TEST(Indexing, ATensorMayBePutIntoItself) {
  ProgramBuilder builder;
  const auto x = builder.Call("square", {{"X", {builder.Feed("x", DType::kFloat32, {3})}}});
  const auto order = builder.Feed("order", DType::kInt64, {3});
  const auto moved = builder.Call("index_put", {{"x", {x}}, {"indices", {order}}, {"value", {x}}});
  builder.Fetch(builder.Call("sqrt", {{"X", {moved}}}, {}, "out"));
  const TensorMap feeds{{"x", Vector(Floats{1, 2, 3})}, {"order", Vector(Longs{1, 2, 0})}};
  EXPECT_TRUE(Matches(RunOnce(builder.Build(), feeds).at("out"), Vector(Floats{3, 1, 2})));
}

TEST(Indexing, UniqueKeepsEachNanAndMergesTheZeros) {
  const Tensor x = Vector(Floats{NAN, 1, 0, NAN, -0.0F, 1});
  EXPECT_TRUE(
      Matches(Eager().Call("unique", {{"X", {x}}}, {{"is_sorted", true}}), Vector(Floats{0, 1, NAN, NAN})));
  EXPECT_TRUE(Matches(Eager().Call("unique", {{"X", {x}}}), Vector(Floats{NAN, 1, 0, NAN})));
}

}  // namespace
}  // namespace scull::testing
