# A project of its own, which knows scull only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(scull_user LANGUAGES CXX)
find_package(scull 0.1 REQUIRED)

add_executable(five_ops ../../examples/five_ops.cc)
target_link_libraries(five_ops PRIVATE scull::scull)

add_library(negate MODULE negate.cc)
target_link_libraries(negate PRIVATE scull::scull)
