# The components are `kernels`, for polyloom_add_kernels, and `library`, for polyloom::polyloom.
# Only the library needs the development files of isl and fmt. The default is both.
foreach(component IN LISTS polyloom_FIND_COMPONENTS)
  if(NOT component MATCHES "^(kernels|library)$" AND polyloom_FIND_REQUIRED_${component})
    set(polyloom_FOUND FALSE)
    set(polyloom_NOT_FOUND_MESSAGE "there is no component '${component}': use kernels or library")
    return()
  endif()
endforeach()

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/polyloom-cli.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/polyloom-kernels.cmake")
if(NOT polyloom_FIND_COMPONENTS OR library IN_LIST polyloom_FIND_COMPONENTS)
  include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/polyloom-targets.cmake")
endif()
cmake_policy(POP)
