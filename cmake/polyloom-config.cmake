# The components are `kernels`, for polyloom_add_kernels, and `library`, for polyloom::polyloom.
# The library needs the development files of isl and fmt, and no wheel has it. The default is all
# that is installed.
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

if(NOT TARGET polyloom::cli)
  add_executable(polyloom::cli IMPORTED)
  set_target_properties(polyloom::cli PROPERTIES
    IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/@command_from_package@/polyloom")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/polyloom-kernels.cmake")
set(polyloom_kernels_FOUND TRUE)

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/polyloom-targets.cmake"
   AND (NOT polyloom_FIND_COMPONENTS OR "library" IN_LIST polyloom_FIND_COMPONENTS))
  include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/polyloom-targets.cmake")
  set(polyloom_library_FOUND TRUE)
endif()

foreach(component IN LISTS polyloom_FIND_COMPONENTS)
  if(polyloom_FIND_REQUIRED_${component} AND NOT polyloom_${component}_FOUND)
    set(polyloom_FOUND FALSE)
    set(polyloom_NOT_FOUND_MESSAGE "this installation has no component '${component}'")
  endif()
endforeach()
cmake_policy(POP)
