# Lays out a folder like Paddle Inference's archive, in the build tree and in an installation alike.
include(GNUInstallDirs)
set(paddle_version 3.3.1)  # Clients choose their calls by it.
set(folder lib/scull/paddle_inference)
set(built ${PROJECT_BINARY_DIR}/${folder})

scull_add_headers(bindings/paddle)
file(RELATIVE_PATH libscull_when_installed ${CMAKE_INSTALL_PREFIX}/${folder}/paddle/lib ${CMAKE_INSTALL_FULL_LIBDIR})

function(scull_add_paddle_library name sources)
  file(GLOB files CONFIGURE_DEPENDS ${sources}/*.cc)
  set(target scull_${name})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} SHARED ${files})
  scull_use_headers(${target} bindings_paddle)
  target_include_directories(${target} INTERFACE include)
  target_link_libraries(${target} PRIVATE scull ${ARGN})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2>)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--as-needed)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${built}/paddle/lib
                        LINK_DEPENDS ${exports})
  scull_set_run_path(${target} $ORIGIN $ORIGIN/${libscull_when_installed} $ORIGIN/../../../..)
  if(SCULL_INSTALL)
    install(TARGETS ${target} DESTINATION ${folder}/paddle/lib COMPONENT scull)
  endif()
endfunction()

scull_add_paddle_library(paddle_inference cpp)
scull_add_paddle_library(paddle_inference_c c scull_paddle_inference)
set_source_files_properties(cpp/config.cc PROPERTIES COMPILE_DEFINITIONS
                            "SCULL_VERSION=\"${PROJECT_VERSION}\";PADDLE_VERSION=\"${paddle_version}\"")

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*.h)
foreach(header IN LISTS headers)
  configure_file(${header} ${built}/paddle/${header} COPYONLY)
endforeach()
configure_file(archive/version.txt.in ${built}/version.txt)

# Clients' build files name libraries that only Paddle itself needs. Linker scripts take their places.
foreach(library paddle/lib/libcommon.so paddle/lib/libphi.so paddle/lib/libphi_core.so
                third_party/install/cryptopp/lib/libcryptopp.a
                third_party/install/mklml/lib/libiomp5.so third_party/install/mklml/lib/libmklml_intel.so
                third_party/install/openblas/lib/libopenblas.a third_party/install/xxhash/lib/libxxhash.a)
  configure_file(archive/nothing.ld ${built}/${library} COPYONLY)
endforeach()
configure_file(archive/shared_library.ld ${built}/paddle/lib/libpaddle_inference.a COPYONLY)
configure_file(archive/yaml-cpp.txt ${built}/third_party/install/yaml-cpp/lib/README COPYONLY)

if(SCULL_INSTALL)
  install(DIRECTORY ${built}/ DESTINATION ${folder} COMPONENT scull PATTERN libpaddle_inference*.so EXCLUDE)
endif()
