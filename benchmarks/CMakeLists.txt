add_executable(machine_limits machine_limits.cc)
# Highway includes the source again, by name, for each instruction set.
target_include_directories(machine_limits PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(machine_limits PRIVATE scull_highway Threads::Threads)
