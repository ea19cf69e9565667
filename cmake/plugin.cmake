include(CheckLanguage)

# scull_add_plugin(NAME [SOURCE...] [CUDA_OR_CXX SOURCE...])
#
# Builds libNAME.so, for scull::LoadPlugin and --plugin. A .cu source needs nvcc. Those after CUDA_OR_CXX are
# compiled as CUDA if nvcc is found and scull has its CUDA backend, and otherwise as C++.
#
# It is a macro because CMake cannot enable a language inside a function.
macro(scull_add_plugin name)
  get_target_property(_scull_type scull::scull TYPE)
  if(NOT _scull_type STREQUAL "SHARED_LIBRARY")
    message(FATAL_ERROR "The plug-in ${name} needs the shared scull library, but this one is static. Add its sources "
                        "to your program instead, or build scull with -DBUILD_SHARED_LIBS=ON.")
  endif()
  cmake_parse_arguments(_scull "" "" CUDA_OR_CXX ${ARGN})
  add_library(${name} MODULE ${_scull_UNPARSED_ARGUMENTS} ${_scull_CUDA_OR_CXX})
  target_link_libraries(${name} PRIVATE scull::scull)

  get_target_property(_scull_has_cuda scull::scull SCULL_HAS_CUDA)
  set(_scull_language CXX)
  if(_scull_CUDA_OR_CXX AND _scull_has_cuda)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      set(_scull_language CUDA)
    endif()
  endif()
  if(_scull_CUDA_OR_CXX)
    set_source_files_properties(${_scull_CUDA_OR_CXX} PROPERTIES LANGUAGE ${_scull_language})
  endif()
  if(_scull_language STREQUAL "CUDA" OR _scull_UNPARSED_ARGUMENTS MATCHES "\\.cu(;|$)")
    _scull_enable_cuda()
    set_target_properties(${name} PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF
                          CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
    target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>")
  endif()
endmacro()

macro(_scull_enable_cuda)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)  # Newer GPUs compile the PTX of the last.
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows this only from 3.25.2 on.
endmacro()
