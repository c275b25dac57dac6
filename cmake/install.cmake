if(SKBUILD)
  # The wheel: the extension and the command.
  install(TARGETS _core DESTINATION polyloom)
  install(TARGETS polyloom_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/polyloom)
set(version_file ${PROJECT_BINARY_DIR}/polyloom-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)

install(TARGETS polyloom EXPORT polyloom-targets)
install(TARGETS polyloom_cli EXPORT polyloom-cli)
install(DIRECTORY include/ DESTINATION include)
install(EXPORT polyloom-targets NAMESPACE polyloom:: DESTINATION ${package_folder})
install(EXPORT polyloom-cli NAMESPACE polyloom:: DESTINATION ${package_folder})
install(FILES cmake/polyloom-config.cmake cmake/polyloom-kernels.cmake cmake/dependencies.cmake
  ${version_file} DESTINATION ${package_folder})
