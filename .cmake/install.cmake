# What cmake --install and cpack deliver. The prefix may be chosen, or moved, after the build.

include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/keyfold)

install(TARGETS keyfold)
install(TARGETS keyfold_shared keyfold_static EXPORT keyfold
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/keyfold TYPE INCLUDE)
add_custom_command(OUTPUT keyfold.1 COMMAND keyfold help --man > keyfold.1 DEPENDS keyfold)
add_custom_target(keyfold_man_page ALL DEPENDS keyfold.1)
install(FILES ${PROJECT_BINARY_DIR}/keyfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES src/cli/keyfold.bash RENAME keyfold
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY slurm jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/keyfold
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

install(EXPORT keyfold NAMESPACE keyfold:: FILE keyfold-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(keyfold-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/keyfold-config-version.cmake DESTINATION ${package_directory})

set(pc_directory ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_includes ${pc_directory} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM keyfold_libraries REPLACE "^([^/]+)$" "-l\\1" OUTPUT_VARIABLE pc_libraries)
list(JOIN pc_libraries " " pc_libraries)
configure_file(${CMAKE_CURRENT_LIST_DIR}/keyfold.pc.in keyfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/keyfold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The keyfold project")
  set(CPACK_PACKAGE_DESCRIPTION
    "A command and a C library that reduce, group, sort and join CSV, text and HDF5 files.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenmpi-dev, python3")
  include(CPack)
endif()
