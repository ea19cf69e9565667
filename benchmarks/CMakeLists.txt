add_executable(machine_limits machine_limits.cc)
scull_use_headers(machine_limits kernels)
target_link_libraries(machine_limits PRIVATE scull Threads::Threads)

add_executable(changing_shapes changing_shapes.cc)
target_link_libraries(changing_shapes PRIVATE scull)
