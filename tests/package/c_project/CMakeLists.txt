# A project that has no C++ compiler. The tests put examples/c_caller.c beside this file.
cmake_minimum_required(VERSION 3.22)
project(c_project LANGUAGES C)
find_package(scull REQUIRED)

add_executable(c_caller c_caller.c)
target_link_libraries(c_caller PRIVATE scull::scull)
