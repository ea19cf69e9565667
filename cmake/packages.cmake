# CPack makes one tarball of everything, and a Debian package of each component.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_COMPONENTS_ALL scull ${modules})
set(CPACK_PACKAGE_FILE_NAME scull-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The scull authors")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

set(CPACK_DEBIAN_SCULL_PACKAGE_NAME scull)
set(CPACK_DEBIAN_SCULL_DESCRIPTION "The scull command, and the library with its C++ and C headers.")
set(CPACK_DEBIAN_SCULL_PACKAGE_SUGGESTS python3)  # For scull-first-difference.
if(BUILD_SHARED_LIBS)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)  # This also runs ldconfig.
else()
  set(CPACK_DEBIAN_SCULL_PACKAGE_DEPENDS "libfmt-dev, libprotobuf-dev, libsimdjson-dev, libzip-dev, libarchive-dev, zlib1g-dev, libhwy-dev, pkg-config")
endif()
foreach(module IN LISTS modules)
  string(TOUPPER ${module} component)
  set(CPACK_DEBIAN_${component}_PACKAGE_NAME ${module})
  set(CPACK_DEBIAN_${component}_DESCRIPTION "The module ${module}, which scull loads when it needs it.")
  set(CPACK_DEBIAN_${component}_PACKAGE_DEPENDS "scull (= ${PROJECT_VERSION})")
endforeach()
include(CPack)
