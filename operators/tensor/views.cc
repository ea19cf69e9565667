// Paddle 3's ops that address a tensor's memory by strides. Tensors are never strided here, so these compute
// the place of each element, and then gather or put.
#include "framework/compose.h"
#include "operators/tensor/moves.h"

namespace scull::operators {
namespace {

Value Long(Builder& b, int64_t value) { return Scalar(b, value, DType::kInt64); }

Value Flat(Value x) { return Reshape(x, Axes{-1}); }

// 0, stride, 2 * stride and so on.
Value Multiples(Builder& b, int64_t count, int64_t stride) {
  constexpr int64_t kFarthest = int64_t{1} << 56;  // So that sums of places cannot overflow.
  SCULL_CHECK(count >= 0 && stride >= 0 && MultiplySizes(count, stride) < kFarthest,
              "a size of {} with a stride of {}", count, stride);
  return b.Call("range", {{"Start", Long(b, 0)}, {"End", Long(b, count)}, {"Step", Long(b, 1)}}) *
         Long(b, stride);
}

int64_t InElements(int64_t bytes, Value x) {
  const auto size = static_cast<int64_t>(SizeOf(x.dtype()));
  SCULL_CHECK(bytes >= 0 && size > 0 && bytes % size == 0, "{} bytes, which are no whole elements", bytes);
  return bytes / size;
}

Value StridedPlaces(Builder& b, const Axes& sizes, const Axes& strides, int64_t first) {
  SCULL_CHECK(sizes.size() == strides.size(), "{} sizes, but {} strides", sizes.size(), strides.size());
  Value places = Long(b, first);
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    places = Unsqueeze(places, {-1}) + Multiples(b, sizes[axis], strides[axis]);
  return places;
}

Value TakePlaces(Builder& b, Value x, Value places) {
  return b.Call("gather_nd", {{"X", Flat(x)}, {"Index", Unsqueeze(places, {-1})}});
}

void LowerStridedView(Builder& b) {
  const Value x = b["Source"];
  b.Set("Out",
        TakePlaces(b, x, StridedPlaces(b, b.Ints("dims"), b.Ints("stride"), InElements(b.Int("offset"), x))));
}

SCULL_REGISTER_OP(private_as_strided)
    .Input("Source")
    .Output("Out")
    .RequiredAttr("dims", AttrType::kLongs)
    .RequiredAttr("stride", AttrType::kLongs)
    .RequiredAttr("offset", AttrType::kLong)
    .LowersTo(LowerStridedView)
    .InPir()
    .InPir({.name = "set", .operands = {"", "Source"}});

// index_dims holds the sizes of the indexed axes, -1, and then the shape that each index is read in. The
// strides of those axes are in bytes, and input_strides, for the part that results, in elements.
Value IndexedPlaces(Builder& b) {
  const Value x = b["X"];
  const Axes dims = b.Ints("index_dims");
  const Axes strides = b.Ints("index_strides");
  const std::vector<Value> indices = b.Inputs("Index");
  const auto separator = std::ranges::find(dims, -1);
  const auto count = static_cast<size_t>(separator - dims.begin());
  SCULL_CHECK(count <= indices.size() && count <= strides.size(),
              "{} indexed axes, {} indices and {} strides", count, indices.size(), strides.size());
  Value places =
      StridedPlaces(b, b.Ints("input_dims"), b.Ints("input_strides"), InElements(b.Int("slice_offset"), x));
  for (size_t axis = 0; axis < count; ++axis) {
    Value index = indices[axis];
    if (separator != dims.end())
      index = Reshape(index, Axes(separator + 1, std::find(separator + 1, dims.end(), -1)));
    // Looking the index up checks it, and counts a negative one from the end.
    places = places + TakePlaces(b, Multiples(b, dims[axis], InElements(strides[axis], x)), index);
  }
  return places;
}

void PutAtIndexedPlaces(Builder& b, Value value) {
  const Value flat =
      b.Call("index_put", {{"x", Flat(b["X"])}, {"indices", IndexedPlaces(b)}, {"value", value}});
  b.Set("Out", Reshape(flat, ShapeOf(b["X"])));
}

void DeclareIndexedPlaces(OpSchema& schema) {
  schema.Input("X")
      .Input("Index", kList)
      .Output("Out")
      .RequiredAttr("input_dims", AttrType::kLongs)
      .RequiredAttr("input_strides", AttrType::kLongs)
      .RequiredAttr("index_dims", AttrType::kLongs)
      .RequiredAttr("index_strides", AttrType::kLongs)
      .Attr("slice_offset", int64_t{0});
}

SCULL_REGISTER_OP(private_index_elementwise_get)
    .With(DeclareIndexedPlaces)
    .InPir({.renamed = {{"index_stride", "index_strides"}, {"accumulate", ""}, {"is_combined", ""}}})
    .LowersTo([](Builder& b) { b.Set("Out", TakePlaces(b, b["X"], IndexedPlaces(b))); });

SCULL_REGISTER_OP(private_index_elementwise_put)
    .With(DeclareIndexedPlaces)
    .RequiredAttr("value", AttrType::kDouble)
    .InPir()
    .LowersTo([](Builder& b) { PutAtIndexedPlaces(b, Scalar(b, b.Float("value"), b["X"].dtype())); });

SCULL_REGISTER_OP(private_index_elementwise_put_with_tensor)
    .With(DeclareIndexedPlaces)
    .Input("Value")
    .InPir()
    .LowersTo([](Builder& b) { PutAtIndexedPlaces(b, b["Value"]); });

void DeclareView(OpSchema& schema) { schema.Input("input").Output("out").InPir(); }

SCULL_REGISTER_OP(private_index_select_strided)
    .With(DeclareView)
    .RequiredAttr("index", AttrType::kLong)
    .Attr("axis", 0)
    .LowersTo([](Builder& b) {
      const int axis = b["input"].shape().ResolveAxis(b.Int("axis"));
      b.Set("out",
            b.Call("gather", {{"X", b["input"]}, {"Index", Long(b, b.Int("index"))}}, {{"axis", axis}}));
    });

SCULL_REGISTER_OP(private_view_shape)
    .With(DeclareView)
    .RequiredAttr("dims", AttrType::kLongs)
    .LowersTo([](Builder& b) { b.Set("out", Reshape(b["input"], b.Ints("dims"))); });

SCULL_REGISTER_OP(private_view_slice)
    .With(DeclareView)
    .RequiredAttr("begin_idx", AttrType::kLong)
    .RequiredAttr("end_idx", AttrType::kLong)
    .LowersTo([](Builder& b) { b.Set("out", Slice(b["input"], 0, b.Int("begin_idx"), b.Int("end_idx"))); });

void InferViewDType(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("input");
  const DType dtype = ReadDType(ctx, "dtype");
  SCULL_CHECK(dtype != DType::kBool || x.dtype() == dtype, "not every byte of {} is a bool", x.dtype());
  const auto from = static_cast<int64_t>(SizeOf(x.dtype()));
  const auto to = static_cast<int64_t>(SizeOf(dtype));
  Shape shape = x.shape();
  SCULL_CHECK(from == to || x.rank() > 0, "one {} is not one {}", x.dtype(), dtype);
  if (from != to && shape.back() != kUnknownSize) {
    const int64_t bytes = MultiplySizes(shape.back(), from);
    SCULL_CHECK(bytes % to == 0, "the last axis has {} bytes, which are no whole elements of {}", bytes,
                dtype);
    shape[x.rank() - 1] = bytes / to;
  }
  ctx.SetOutput("out", {dtype, shape});
}

SCULL_REGISTER_OP(view_dtype)
    .Doc(
        "The bytes of `input`, read as the dtype whose code is `dtype`. The last axis grows or shrinks to "
        "fit.")
    .Input("input", kNoGradient)
    .Output("out", kNoGradient)
    .RequiredAttr("dtype", AttrType::kInt)
    .InferShape(InferViewDType)
    .InPir();

SCULL_REGISTER_OP(private_shape_broadcast)
    .Input("X")
    .Input("Y")
    .Output("Out")
    .InPir()
    .LowersTo([](Builder& b) {
      const auto blank = [&](const char* slot) { return Expand(Scalar(b, 0, DType::kBool), b[slot]); };
      b.Set("Out", Cast(BroadcastShape({blank("X"), blank("Y")}), b["X"].dtype()));
    });

}  // namespace
}  // namespace scull::operators
