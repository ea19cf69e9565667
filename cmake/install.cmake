include(CMakePackageConfigHelpers)

file(RELATIVE_PATH library_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(scull_command PROPERTIES INSTALL_RPATH $ORIGIN/${library_from_command})
install(TARGETS scull_command)
install(PROGRAMS tools/first_difference.py TYPE BIN RENAME scull-first-difference)
install(TARGETS scull EXPORT scull INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/scull)
install(EXPORT scull NAMESPACE scull:: FILE scull-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(scull-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/scull-config-version.cmake DESTINATION ${package_folder})
