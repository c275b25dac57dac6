cmake_minimum_required(VERSION 3.22)
project(polyloom VERSION 0.1.0 LANGUAGES CXX)

option(POLYLOOM_TESTS "Build the C++ tests" OFF)
option(POLYLOOM_PYTHON "Build the Python extension" ${POLYLOOM_TESTS})

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isl REQUIRED IMPORTED_TARGET isl)
pkg_check_modules(gmp REQUIRED IMPORTED_TARGET gmp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(polyloom STATIC ${sources})
add_library(polyloom::polyloom ALIAS polyloom)
target_compile_features(polyloom PUBLIC cxx_std_20)
target_include_directories(polyloom
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_link_libraries(polyloom PRIVATE
  fmt::fmt PkgConfig::isl PkgConfig::gmp Threads::Threads ${CMAKE_DL_LIBS}
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

file(GLOB cli CONFIGURE_DEPENDS cli/CMakeLists.tx[t])
if(cli)
  add_subdirectory(cli)
endif()
if(POLYLOOM_PYTHON)
  add_subdirectory(python)
endif()
if(POLYLOOM_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
