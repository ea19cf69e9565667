# The pkg-config modules that a program must link beside libscull.a.
set(SCULL_STATIC_NEEDS "fmt protobuf simdjson libzip libarchive zlib libhwy")
# And the libraries, for a program that the C compiler links.
set(SCULL_CXX_RUNTIME ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER SCULL_CXX_RUNTIME INCLUDE REGEX "^(m|stdc\\+\\+|c\\+\\+)$")

function(scull_export_only_own_symbols library)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${library} PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions,--as-needed)
  set_target_properties(${library} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

# For the build tree too. CMake would give that a path with an empty entry, which means the working directory.
function(scull_set_run_path target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${ARGN}" BUILD_WITH_INSTALL_RPATH ON)
endfunction()

function(scull_add_shared_library library)
  add_library(${library} SHARED)
  target_link_libraries(${library} PRIVATE ${ARGN})
  scull_export_only_own_symbols(${library})
  set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${SCULL_INTERFACE_VERSION})
endfunction()

# A linker takes only those members of an archive that something calls, and nothing calls a file that registers
# an op. So the archive has one member, into which all objects are linked, and its users need no special flag.
function(scull_add_static_library library)
  set(objects "")
  foreach(part IN LISTS ARGN)
    list(APPEND objects "$<FILTER:$<TARGET_OBJECTS:${part}>,EXCLUDE,[.][gp]ch$>")  # Not the precompiled header.
  endforeach()
  add_custom_command(
    OUTPUT ${library}.o
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -o ${library}.o ${objects}
    DEPENDS ${ARGN} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${library} STATIC ${library}.o)
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE CXX)
  separate_arguments(modules UNIX_COMMAND ${SCULL_STATIC_NEEDS})
  pkg_check_modules(scull_needs REQUIRED IMPORTED_TARGET ${modules})
  target_link_libraries(${library} PRIVATE PkgConfig::scull_needs Threads::Threads ${CMAKE_DL_LIBS} ${SCULL_CXX_RUNTIME})
endfunction()

function(scull_link_layers library)
  cmake_parse_arguments(arg "" "" "LAYERS" ${ARGN})
  list(TRANSFORM arg_LAYERS PREPEND scull_ OUTPUT_VARIABLE parts)
  list(TRANSFORM parts REPLACE / _)
  if(BUILD_SHARED_LIBS)
    scull_add_shared_library(${library} ${parts} scull_proto)
  else()
    scull_add_static_library(${library} ${parts} scull_proto)
  endif()
  add_library(scull::${library} ALIAS ${library})
  target_compile_features(${library} INTERFACE cxx_std_20)
  foreach(layer IN LISTS arg_LAYERS)
    set(headers ${PROJECT_SOURCE_DIR}/${layer}/include)
    if(EXISTS ${headers})
      target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${headers}>)
      set_property(TARGET ${library} APPEND PROPERTY SCULL_HEADER_FOLDERS ${headers}/)
    endif()
  endforeach()
endfunction()
