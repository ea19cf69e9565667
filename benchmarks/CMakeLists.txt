add_executable(machine_limits machine_limits.cc)
scull_use_headers(machine_limits kernels)
target_link_libraries(machine_limits PRIVATE scull Threads::Threads)
