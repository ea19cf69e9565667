add_executable(five_ops five_ops.cc)
target_link_libraries(five_ops PRIVATE scull::scull)
