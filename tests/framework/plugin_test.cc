#include "scull/plugin.h"

#include "scull/eager.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

std::filesystem::path Library(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib" / name;
}

Floats CallOnMinusOne(const std::string& type) {
  return Eager().Call(type, {{"X", {Tensor::From<float>({-1}, {1})}}}).ToVector<float>();
}

TEST(Plugin, AddsItsOpsOnce) {
  EXPECT_ERROR(CallOnMinusOne("sound"), "unsupported op type: sound");
  LoadPlugin(Library("libfaulty_ops.so"));
  LoadPlugin(Library("../lib/libfaulty_ops.so"));
  EXPECT_EQ(CallOnMinusOne("sound"), Floats{-2});
}

TEST(Plugin, WithATakenNameChangesNothing) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(
        ErrorOf([] { LoadPlugin(Library("libclashing_op.so")); }),
        ::testing::ContainsRegex("op relu is registered twice, at .*operators/.* and .*clashing_op.cc:"));
  }
  EXPECT_EQ(CallOnMinusOne("relu"), Floats{0});
  EXPECT_ERROR(CallOnMinusOne("innocent"), "unsupported op type: innocent");
}

}  // namespace
}  // namespace scull::testing
