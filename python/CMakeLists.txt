find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
# Profilers need the symbols. Building a wheel strips them.
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${bindings})
target_compile_definitions(_core PRIVATE POLYLOOM_VERSION="${PROJECT_VERSION}")
target_include_directories(_core PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(_core PRIVATE polyloom)

# Links make <build>/python importable, and edits to Python files need no rebuild.
set(package ${CMAKE_CURRENT_BINARY_DIR}/polyloom)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB old_links ${package}/*.py)
if(old_links)
  file(REMOVE ${old_links})
endif()
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/polyloom polyloom/*)
list(REMOVE_ITEM modules __pycache__)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/polyloom/${module} ${package}/${module} SYMBOLIC)
endforeach()
# As pip would: without bytecode, each first use of a module compiles it.
add_custom_command(TARGET _core POST_BUILD COMMAND Python::Interpreter -m compileall -q ${package})
