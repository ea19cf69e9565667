add_executable(machine_limits machine_limits.cc)
scull_use_headers(machine_limits operators kernels)
target_link_libraries(machine_limits PRIVATE scull Threads::Threads)

foreach(benchmark changing_shapes growth)
  add_executable(${benchmark} ${benchmark}.cc)
  target_link_libraries(${benchmark} PRIVATE scull)
endforeach()
