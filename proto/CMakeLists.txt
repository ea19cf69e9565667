# Protobuf aborts a process that registers two schemas under one file name, so this one is "scull/proto/...".
set(generated ${CMAKE_CURRENT_BINARY_DIR}/scull/proto/program.pb)
add_custom_command(
  OUTPUT ${generated}.cc ${generated}.h
  COMMAND protobuf::protoc --proto_path=scull/proto=${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
          scull/proto/program.proto
  DEPENDS program.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(scull_proto STATIC ${generated}.cc)
target_include_directories(scull_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(scull_proto PRIVATE -w $<$<CONFIG:Release>:-O2>)
target_link_libraries(scull_proto PUBLIC protobuf::libprotobuf)
