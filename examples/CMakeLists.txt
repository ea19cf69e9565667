# Copy this folder anywhere, and build it against an installed scull:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(scull_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(scull 0.1 REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(minimal minimal.cc)
target_link_libraries(minimal PRIVATE scull::scull)

add_executable(many_threads many_threads.cc)
target_link_libraries(many_threads PRIVATE scull::scull Threads::Threads)

add_executable(five_ops five_ops.cc)
target_link_libraries(five_ops PRIVATE scull::scull)

add_executable(text_cnn text_cnn.cc text_corpus.cc)
target_link_libraries(text_cnn PRIVATE scull::scull)

add_executable(c_caller c_caller.c)
target_link_libraries(c_caller PRIVATE scull::scull)

get_target_property(library_type scull::scull TYPE)
if(library_type STREQUAL SHARED_LIBRARY)  # A static scull cannot load plug-ins.
  scull_add_plugin(gap CUDA_OR_CXX gap.cc)
endif()
