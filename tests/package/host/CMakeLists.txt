cmake_minimum_required(VERSION 3.22)
project(host LANGUAGES CXX)
find_package(scull REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gflags REQUIRED)
find_library(static_glog libglog.a REQUIRED)
find_library(unwind unwind REQUIRED)

# The names of Paddle's schema and of scull's.
protobuf_generate_cpp(generated headers framework.proto program.proto)
add_library(host OBJECT host.cc ${generated})
target_include_directories(host PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(host PUBLIC scull::scull protobuf::libprotobuf gflags)

add_executable(with_static_glog with_static_glog.cc)
target_link_libraries(with_static_glog PRIVATE ${static_glog} ${unwind} host)

add_executable(with_own_flag with_own_flag.cc)
target_link_libraries(with_own_flag PRIVATE host)
