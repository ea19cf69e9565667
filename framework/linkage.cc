#include "framework/linkage.h"

#include "scull/error.h"

namespace scull::internal {

void CheckCanLoad(std::string_view what) {
  SCULL_CHECK(SCULL_IS_SHARED, "{} needs the shared libscull, but this program links scull statically", what);
}

}  // namespace scull::internal
