# Installed files refer to each other by relative paths only, so an installation may be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME scull)

install(TARGETS scull EXPORT scull INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
get_target_property(header_folders scull SCULL_HEADER_FOLDERS)
install(DIRECTORY ${header_folders} TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/scull RENAME copyright)

# Each module is a component of its own, so that the rest does not depend on what it needs.
set(modules "")
foreach(module cuda mpi)
  if(TARGET scull_${module})
    install(TARGETS scull_${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT scull-${module})
    list(APPEND modules scull-${module})
  endif()
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/scull)
configure_file(cmake/scull-config.cmake.in scull-config.cmake @ONLY)
write_basic_package_version_file(scull-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT scull NAMESPACE scull:: FILE scull-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/scull-config.cmake ${PROJECT_BINARY_DIR}/scull-config-version.cmake
              cmake/plugin.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(required_modules "")
set(link_flags -lscull)
if(NOT BUILD_SHARED_LIBS)
  set(required_modules ${SCULL_STATIC_NEEDS})
  string(JOIN " -l" link_flags "-lscull -pthread" ${CMAKE_DL_LIBS} ${SCULL_CXX_RUNTIME})
endif()
configure_file(cmake/scull.pc.in scull.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/scull.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  scull_set_run_path(scull_command $ORIGIN/${library_from_command} $ORIGIN/../lib)
  install(TARGETS scull_command)
  install(PROGRAMS tools/first_difference.py TYPE BIN RENAME scull-first-difference)
  include(cmake/packages.cmake)
endif()
