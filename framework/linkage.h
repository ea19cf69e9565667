#pragma once

#include <string_view>

namespace scull::internal {

// Call it before loading a plug-in or a module. Each needs libscull.so, which beside a static scull would be
// a second copy, and protobuf refuses a second copy of a schema. So in a static build this throws Error.
void CheckCanLoad(std::string_view what);

}  // namespace scull::internal
