#include "framework/elements.h"
#include "scull/attribute.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

TEST(Tensor, CountsElementsAtRankZeroAndWhenEmpty) {
  EXPECT_EQ(Tensor::From<float>({2.5}, {}).ToVector<float>(), Floats{2.5});
  EXPECT_EQ(Tensor::Zeros({DType::kInt64, {3, 0}, {{0, 1, 3}}}).byte_size(), 0);
  EXPECT_EQ(Tensor::Zeros({DType::kInt64, {2}}).ToVector<int64_t>(), Longs(2, 0));
}

TEST(Tensor, WrapsMemoryWithoutCopying) {
  Floats memory{1, 2};
  const Tensor tensor = Tensor::Wrap({DType::kFloat32, {2}}, memory.data()).WithLod({{0, 2}});
  memory[1] = 5;
  EXPECT_EQ(tensor.ToVector<float>(), (Floats{1, 5}));
}

TEST(Tensor, RefusesWhatCannotExist) {
  EXPECT_ERROR(Tensor::From<float>({1, 2}, {3}), "2 elements do not fill shape [3]");
  EXPECT_ERROR(Tensor::Zeros({DType::kFloat32, {-1}}), "negative size");
  EXPECT_ERROR(Tensor::Zeros({DType::kFloat64, {int64_t{1} << 61}}), "overflows");
  EXPECT_ERROR(Tensor::Zeros({DType::kFloat32, {3}, {{0, 2}}}), "ends at offset 2, but there are 3 rows");
  EXPECT_ERROR(Tensor::Zeros({DType::kFloat32, {}, {{0, 1}}}), "rank 0");
  EXPECT_ERROR(Tensor::From<float>({1}, {1}).data<int32_t>(), "float32 was read as int32");
  EXPECT_ERROR(Shape::Filled(10, 1), "rank 10");
}

TEST(Lod, RefusesInvalidOffsets) {
  EXPECT_ERROR((Lod{{3, 4}}), "offsets, not lengths");
  EXPECT_ERROR((Lod{{0, 4, 2}}), "decreases from 4 to 2");
  EXPECT_ERROR((Lod{{0, 3}, {0, 1, 2}}), "ends at 3, but level 1 has 2 sequences");
  EXPECT_ERROR(Lod(std::vector<Lod::Offsets>(1)), "no offsets");
}

TEST(ConvertTensor, RoundsFloatsAndChangesNoInteger) {
  EXPECT_TRUE(Matches(ConvertTensor(Tensor::From<double>({0.1}, {1}), DType::kFloat32),
                      Tensor::From<float>({0.1F}, {1})));
  EXPECT_TRUE(
      Matches(ConvertTensor(Tensor::From<float>({-3}, {}), DType::kInt64), Tensor::From<int64_t>({-3}, {})));
  EXPECT_ERROR(ConvertTensor(Tensor::From<float>({1, 1.5}, {2}), DType::kInt32), "element 1 is 1.5");
  EXPECT_ERROR(ConvertTensor(Tensor::From<int64_t>({16777217}, {}), DType::kFloat32), "16777217");
  EXPECT_ERROR(ConvertTensor(Tensor::From<uint64_t>({UINT64_MAX}, {}), DType::kInt64),
               "does not fit in int64");
  EXPECT_ERROR(ConvertTensor(Tensor::From<int32_t>({2}, {}), DType::kBool), "bool cannot hold");
}

TEST(Attribute, ConvertsAsOldFilesNeed) {
  EXPECT_EQ(Attribute(1).As(AttrType::kBool), Attribute(true));
  EXPECT_EQ(Attribute(Longs{1, 2}).As(AttrType::kInts), Attribute(std::vector{1, 2}));
  EXPECT_EQ(Attribute(0.1).As(AttrType::kFloat), Attribute(0.1F));
  EXPECT_EQ(Attribute(int64_t{1} << 40).As(AttrType::kInt).type(), AttrType::kLong);
  EXPECT_ERROR(Attribute("1").As(AttrType::kInt), "not a real number");
  EXPECT_ERROR(Attribute(1).As(AttrType::kInts), "not a list of int");
}

}  // namespace
}  // namespace scull::testing
