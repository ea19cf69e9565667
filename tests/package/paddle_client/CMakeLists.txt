# Asks of Paddle's folder what the build files of PaddleOCR and of Paddle's demos do, in each of their variants.
cmake_minimum_required(VERSION 3.22)
project(client C CXX)

set(others ${PADDLE_LIB}/third_party/install)
if(NOT EXISTS ${others}/yaml-cpp/lib OR EXISTS ${others}/onednn)
  message(FATAL_ERROR "these two folders decide what else is linked")
endif()
include_directories(${PADDLE_LIB} ${PADDLE_LIB}/paddle/include)
link_directories(${PADDLE_LIB}/paddle/lib ${others}/xxhash/lib ${others}/cryptopp/lib)
add_compile_options(-pedantic -Wall -Wextra -Wshadow -Wconversion -Werror)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 11)

add_library(client OBJECT client.cc)
add_executable(with_mkl $<TARGET_OBJECTS:client>)
target_link_libraries(with_mkl ${PADDLE_LIB}/paddle/lib/libpaddle_inference.so xxhash cryptopp
                      ${others}/mklml/lib/libmklml_intel.so ${others}/mklml/lib/libiomp5.so
                      ${PADDLE_LIB}/paddle/lib/libphi.so ${PADDLE_LIB}/paddle/lib/libphi_core.so
                      ${PADDLE_LIB}/paddle/lib/libcommon.so)
add_executable(with_archives $<TARGET_OBJECTS:client>)
target_link_libraries(with_archives ${PADDLE_LIB}/paddle/lib/libpaddle_inference.a
                      ${others}/openblas/lib/libopenblas.a)

add_executable(in_c client.c)
target_link_libraries(in_c paddle_inference_c)
