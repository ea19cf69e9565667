find_package(GTest REQUIRED CONFIG)
scull_add_headers(tests)

function(scull_use_test_settings target)
  scull_use_headers(${target} tests framework operators kernels executor training)
  target_link_libraries(${target} PRIVATE scull GTest::gmock_main Threads::Threads)
  # Tests are cheap to run and dear to compile.
  target_compile_options(${target} PRIVATE -O0)
endfunction()

file(GLOB support CONFIGURE_DEPENDS support/*.cc)
add_library(scull_test_support OBJECT ${support})
scull_use_test_settings(scull_test_support)
target_precompile_headers(scull_test_support PRIVATE ${SCULL_COMMON_HEADERS} <filesystem> <random> <gmock/gmock.h>)

function(scull_add_test_program name)
  add_executable(${name} ${ARGN})
  scull_use_test_settings(${name})
  target_link_libraries(${name} PRIVATE scull_test_support)
  # The same position-independent code as the precompiled header has.
  target_compile_options(${name} PRIVATE -fPIC)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_precompile_headers(${name} REUSE_FROM scull_test_support)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

foreach(folder framework formats operators kernels training)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  scull_add_test_program(${folder}_test ${sources})
endforeach()
scull_use_headers(formats_test formats)
file(GLOB passes_tests CONFIGURE_DEPENDS executor/*_passes_test.cc)
scull_add_test_program(session_test executor/session_test.cc executor/eager_test.cc executor/interruption_test.cc
                       executor/load_test.cc executor/arena_test.cc executor/loops_test.cc
                       ${passes_tests})
scull_add_test_program(memory_test executor/memory_test.cc)
scull_add_test_program(c_api_test bindings/c/c_api_test.cc)

# It takes a minute and gigabytes, so only the full check runs it.
add_executable(large_test large/large_test.cc large/windowed_memory.cc)
scull_use_headers(large_test tests)
target_link_libraries(large_test PRIVATE scull GTest::gtest_main)
target_compile_options(large_test PRIVATE -O2)

if(TARGET scull_mpi)  # distributed/test_shared_jobs.py runs it under mpirun.
  add_executable(mpi_host_test distributed/host_test.cc)
  scull_use_test_settings(mpi_host_test)
  scull_use_headers(mpi_host_test distributed)
  target_link_libraries(mpi_host_test PRIVATE scull_test_support MPI::MPI_CXX)
endif()

add_executable(soak_test large/soak_test.cc)  # Only the full check runs it.
scull_use_test_settings(soak_test)
target_link_libraries(soak_test PRIVATE scull_test_support)

add_subdirectory(fuzz)
add_subdirectory(release)

# cuda_test loads whichever backend it finds, so it serves on a real GPU too.
add_subdirectory(host_device)
scull_add_test_program(cuda_test cuda/kernels_test.cc cuda/session_test.cc cuda/stream_test.cc
                       cuda/trainer_test.cc cuda/networks_test.cc cuda/fusions_test.cc cuda/placement_test.cc
                       cuda/numerics_test.cc)
add_dependencies(cuda_test scull_host_device)
set_tests_properties(cuda_test PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:scull_host_device>)
add_test(NAME cuda_test_without_pools COMMAND cuda_test --gtest_brief=1 --gtest_filter=-*Kernels*:CudaArgsort*)
set_tests_properties(cuda_test_without_pools PROPERTIES ENVIRONMENT
                     "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:scull_host_device>;SCULL_HOST_DEVICE_LACKS_POOLS=1")
scull_add_test_program(cuda_traffic_test cuda/stand_in_test.cc cuda/launches_test.cc cuda/traffic_test.cc
                       cuda/model_traffic_test.cc)
target_link_libraries(cuda_traffic_test PRIVATE scull_host_device)
# Or the real backend, which has the same name, could be found first.
set_tests_properties(cuda_traffic_test PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:scull_host_device>)
scull_add_test_program(c_api_gpu_test bindings/c/gpu_test.cc)
target_link_libraries(c_api_gpu_test PRIVATE scull_host_device scull_paddle_inference_c)
set_tests_properties(c_api_gpu_test PROPERTIES ENVIRONMENT
                     "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:scull_host_device>;CUDA_VISIBLE_DEVICES=0,1;SCULL_HOST_DEVICE_WORKS=1")

add_subdirectory(bindings/paddle)

foreach(plugin faulty_ops clashing_op)
  scull_add_plugin(${plugin} plugins/${plugin}.cc)
  target_compile_options(${plugin} PRIVATE -O0)
  add_dependencies(framework_test ${plugin})
endforeach()

# The linter passes over what nvcc compiles. This target only lets it find the example.
add_library(gap_for_the_linter OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/gap.cc)
target_link_libraries(gap_for_the_linter PRIVATE scull)
