# All of these are Debian packages; tools/install-packages lists them.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(glog REQUIRED IMPORTED_TARGET libglog)
pkg_check_modules(gflags REQUIRED IMPORTED_TARGET gflags)

# SSE4, AVX2, AVX-512 and NEON get kernels, beside the scalar baseline. Each further instruction set would cost
# build time, and SVE's vectors cannot form the arrays that register tiles are made of.
add_library(scull_highway INTERFACE)
target_link_libraries(scull_highway INTERFACE PkgConfig::hwy)
target_compile_definitions(scull_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
