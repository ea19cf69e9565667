# All of these are Debian packages; tools/install-packages lists them.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf CONFIG QUIET)  # Only protobuf's own package knows of Abseil, but Debian does not ship it.
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(Eigen3 REQUIRED NO_MODULE)  # No version or range that one can ask for suits both 3.4 and 5.
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "scull needs Eigen 3.4 or later, but ${Eigen3_DIR} has ${Eigen3_VERSION}")
endif()
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(scull_zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(scull_zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(scull_archive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(scull_hwy REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
if(PROJECT_IS_TOP_LEVEL)  # For the command alone.
  pkg_check_modules(gflags REQUIRED IMPORTED_TARGET gflags)
  pkg_check_modules(pictures REQUIRED IMPORTED_TARGET libturbojpeg libpng libexif yaml-cpp)
endif()

# The shared libarchive brings libxml2 and ICU, 35 MB that every process would load and the wheel would carry.
# Its tar reader alone takes 150 KB, so that is linked in where the static library allows it, as Debian's does.
add_library(scull_tar INTERFACE)
find_library(SCULL_STATIC_ARCHIVE libarchive.a HINTS ${scull_archive_LIBDIR})
if(SCULL_STATIC_ARCHIVE)
  try_compile(scull_links_tar_reader ${PROJECT_BINARY_DIR}/tar_reader ${CMAKE_CURRENT_LIST_DIR}/tar_reader.cc
              CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${scull_archive_INCLUDE_DIRS}"
              LINK_OPTIONS -shared LINKER:--no-undefined,--exclude-libs,ALL
              LINK_LIBRARIES ${SCULL_STATIC_ARCHIVE})
endif()
if(SCULL_STATIC_ARCHIVE AND scull_links_tar_reader)
  target_include_directories(scull_tar SYSTEM INTERFACE ${scull_archive_INCLUDE_DIRS})
  target_link_libraries(scull_tar INTERFACE ${SCULL_STATIC_ARCHIVE} PkgConfig::scull_zlib)
else()
  target_link_libraries(scull_tar INTERFACE PkgConfig::scull_archive PkgConfig::scull_zlib)
endif()

# On x86-64, SSE4, AVX2 and AVX-512 get kernels beside the scalar baseline. Elsewhere the compiler's baseline
# serves alone: NEON, on Arm. Highway's library is only needed by its assertions, in debugging builds.
add_library(scull_highway INTERFACE)
target_link_libraries(scull_highway INTERFACE PkgConfig::scull_hwy)
target_compile_definitions(scull_highway INTERFACE HWY_DISABLE_PCLMUL_AES)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(scull_highway INTERFACE "HWY_DISABLED_TARGETS=(~(HWY_SSE4|HWY_AVX2|HWY_AVX3)&(HWY_EMU128-1))")
  # Skylake and its heirs slow down badly on a loop whose branch crosses a 32-byte boundary.
  target_compile_options(scull_highway INTERFACE
    $<IF:$<CXX_COMPILER_ID:GNU>,-Wa$<COMMA>-mbranches-within-32B-boundaries,-mbranches-within-32B-boundaries>)
else()
  # Kernels keep vectors in arrays and count on their size, which rules out the scalable kinds.
  target_compile_definitions(scull_highway INTERFACE HWY_COMPILE_ONLY_STATIC
                             "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
  # Plain code then rounds as on x86-64, which matters where a coordinate is floored or meets a threshold.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
endif()
