#include "operators/complex_dtypes.h"
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

Tensor ComplexInput(CaseDraw& draw, const Shape& shape) {
  const Tensor parts = draw.Input(Shape(shape).Append(2));
  Tensor complex = Tensor::Uninitialized({ComplexOf(draw.dtype()), shape});
  std::copy_n(parts.bytes(), parts.byte_size(), complex.bytes());
  return complex;
}

OpCase OfComplex(CaseDraw& draw) { return {"", {{"X", {ComplexInput(draw, draw.ShapeOfRank(0, 3))}}}}; }

OpCase OfPairs(CaseDraw& draw) { return {"", {{"X", {draw.Input(draw.ShapeOfRank(0, 3).Append(2))}}}}; }

OpCase Join(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {"", {{"X", {draw.Input(shape)}}, {"Y", {draw.Input(draw.Shrunk(shape))}}}};
}

template <bool kOfReal>
OpCase Transform(CaseDraw& draw) {
  Shape shape = draw.ShapeOfRank(1, 3);
  const std::vector<int64_t> axes =
      shape.rank() > 1 && draw.Flip() ? std::vector<int64_t>{-1, 0} : std::vector<int64_t>{0};
  for (const int64_t axis : axes) shape[shape.ResolveAxis(axis)] += 2;
  OpCase transform{
      "",
      {{"X", {kOfReal ? draw.Input(shape) : ComplexInput(draw, shape)}}},
      {{"axes", axes}, {"forward", draw.Flip()}, {"normalization", draw.OneOf({"forward", "ortho"})}}};
  if (kOfReal) transform.attrs.emplace("onesided", draw.Flip());
  return transform;
}

OpCase Stft(CaseDraw& draw) {
  const int length = draw.Between(1, 12);
  return {"",
          {{"X", {draw.Input({draw.Between(0, 3), length + draw.Size(draw.elements())})}},
           {"Window", {draw.Input({length})}}},
          {{"n_fft", length},
           {"hop_length", draw.Between(1, 5)},
           {"normalized", draw.Flip()},
           {"onesided", draw.Flip()}}};
}

OpCase Frame(CaseDraw& draw) {
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = draw.OneOf({0, -1});
  const int length = draw.Between(1, 5);
  shape[shape.ResolveAxis(axis)] += length;
  return {"",
          {{"X", {draw.Input(shape)}}},
          {{"frame_length", length}, {"hop_length", draw.Between(1, 6)}, {"axis", axis}}};
}

OpCase OverlapAdd(CaseDraw& draw) {
  Shape shape = draw.ShapeOfRank(2, 4);
  const int axis = draw.OneOf({0, -1});
  for (const int time : {axis, axis == 0 ? 1 : -2}) ++shape[shape.ResolveAxis(time)];
  return {"", {{"X", {draw.Input(shape)}}}, {{"hop_length", draw.Between(1, 6)}, {"axis", axis}}};
}

const CaseRegistration kCases{
    {"angle", OfComplex},
    {"as_complex", OfPairs},
    {"as_real", OfComplex},
    {"complex", Join},
    {"conj", OfComplex},
    {"fft_c2c", Transform<false>},
    {"fft_c2r", Transform<false>},
    {"fft_r2c", Transform<true>},
    {"frame", Frame},
    {"imag", OfComplex},
    {"overlap_add", OverlapAdd},
    {"real", OfComplex},
    {"stft", Stft},
};

}  // namespace
}  // namespace scull::testing
