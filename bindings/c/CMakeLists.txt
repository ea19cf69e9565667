# A layer of libscull. Its folder is not at the top, so scull_add_layer cannot make it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(scull_c_api OBJECT ${sources})
scull_use_headers(scull_c_api framework formats executor)
target_include_directories(scull_c_api PRIVATE include)
target_compile_options(scull_c_api PRIVATE $<$<CONFIG:Release>:-O2>)
set_source_files_properties(library.cc PROPERTIES COMPILE_DEFINITIONS SCULL_VERSION="${PROJECT_VERSION}")

target_include_directories(scull INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_property(TARGET scull APPEND PROPERTY SCULL_HEADER_FOLDERS ${CMAKE_CURRENT_SOURCE_DIR}/include/)
