scull_add_test_program(paddle_test paddle_test.cc)
target_link_libraries(paddle_test PRIVATE scull_paddle_inference scull_paddle_inference_c)
add_dependencies(paddle_test scull_host_device)
set_tests_properties(paddle_test PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:scull_host_device>)

add_executable(paddle_sequences sequences.cc)  # test_sequences.py runs it.
target_link_libraries(paddle_sequences PRIVATE scull_paddle_inference)
target_compile_options(paddle_sequences PRIVATE -O0 -pedantic)
set_target_properties(paddle_sequences PROPERTIES CXX_STANDARD 11)
