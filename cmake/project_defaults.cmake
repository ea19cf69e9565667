# Cache variables are shared with a project that has scull as a subdirectory, so there none of CMake's is set.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build libscull.so. Without this it is libscull.a" ON)
  option(BUILD_TESTING "Build the tests and the benchmarks' probe" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
else()
  if(NOT DEFINED BUILD_SHARED_LIBS)
    set(BUILD_SHARED_LIBS ON)
  endif()
  set(BUILD_TESTING OFF)
endif()

# The library finds its modules in its own folder.
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

# Settings of a parent that these sources cannot follow. exports.map decides what is visible.
set(CMAKE_UNITY_BUILD OFF)
if(CMAKE_CXX_VISIBILITY_PRESET)
  set(CMAKE_CXX_VISIBILITY_PRESET default)
endif()

if(NOT BUILD_SHARED_LIBS)
  message(NOTICE "scull: plug-ins, the CUDA and MPI modules and the tests need the shared library, so this static "
                 "build has none of them")
  set(SCULL_CUDA OFF)
  set(SCULL_MPI OFF)
  set(BUILD_TESTING OFF)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)  # The archive is linked from real object files.
endif()
