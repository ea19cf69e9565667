# The CUDA backend is a library of its own, which libscull loads from its own folder when a GPU is asked for.
file(GLOB_RECURSE SCULL_CUDA_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cu)
scull_set_run_path(scull $ORIGIN)

# The portable kernels are compiled a second time, each through a CUDA file that includes it.
file(GLOB_RECURSE portable CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/kernels/portable/*.cc)
foreach(source IN LISTS portable)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${source}.cu CONTENT "#define SCULL_FOR_CUDA\n#include \"${source}\"\n")
  list(APPEND portable_sources ${PROJECT_BINARY_DIR}/${source}.cu)
endforeach()
list(APPEND SCULL_CUDA_SOURCES ${portable_sources})

function(scull_add_backend library)
  add_library(${library} SHARED ${ARGN})
  scull_use_headers(${library} framework operators kernels)
  target_link_libraries(${library} PRIVATE scull Eigen3::Eigen)
  scull_export_only_own_symbols(${library})
endfunction()

if(SCULL_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  find_package(CUDAToolkit 12.2 QUIET)
endif()
if(NOT (SCULL_CUDA AND CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND))
  message(STATUS "Building without the CUDA backend")
  return()
endif()

_scull_enable_cuda()
set(CMAKE_CUDA_EXTENSIONS OFF)
scull_add_backend(scull_cuda ${SCULL_CUDA_SOURCES})
target_link_libraries(scull_cuda PRIVATE CUDA::cublas)
scull_set_run_path(scull_cuda $ORIGIN ${CUDAToolkit_LIBRARY_DIR})
target_compile_options(scull_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr
                       -Xcompiler=-Wall $<$<BOOL:${SCULL_WERROR}>:--Werror=all-warnings>)
# Some of these floor or round what they compute, so they must round as the CPU does.
set_source_files_properties(kernels/cuda/image/regions.cu ${portable_sources} PROPERTIES COMPILE_OPTIONS --fmad=false)
# nvcc objects to the way that Eigen marks its defaulted functions.
set_property(SOURCE ${portable_sources} APPEND PROPERTY COMPILE_OPTIONS --diag-suppress=20012)
set_target_properties(scull PROPERTIES SCULL_HAS_CUDA ON EXPORT_PROPERTIES SCULL_HAS_CUDA)
