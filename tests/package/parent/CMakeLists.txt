# A project that has scull's checkout as a subdirectory, with settings and names of its own.
cmake_minimum_required(VERSION 3.22)
project(parent VERSION 7 LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
set(SCULL_BUILD scull CACHE STRING "The folder in which scull is built")
set(SCULL_SOURCE ${PROJECT_SOURCE_DIR}/../../..)
cmake_path(NORMAL_PATH SCULL_SOURCE)

add_subdirectory(${SCULL_SOURCE} ${SCULL_BUILD})

add_library(unrelated unrelated.cc)
add_executable(minimal ${SCULL_SOURCE}/examples/minimal.cc)
target_link_libraries(minimal PRIVATE scull::scull)
if(WITH_PLUGIN)
  scull_add_plugin(gap CUDA_OR_CXX ${SCULL_SOURCE}/examples/gap.cc)
else()
  target_sources(minimal PRIVATE ${SCULL_SOURCE}/examples/gap.cc)
endif()
install(FILES unrelated.cc DESTINATION share/parent)
