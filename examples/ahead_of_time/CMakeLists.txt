# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_POLYLOOM_IS [-DKERNELS=cuda|ispc]
# cmake --build build && build/plate
cmake_minimum_required(VERSION 3.22)
project(plate LANGUAGES C CXX)

set(KERNELS c CACHE STRING "The language of the kernels: c, cuda or ispc")
find_package(polyloom REQUIRED COMPONENTS kernels)

if(KERNELS STREQUAL ispc)
  enable_language(ISPC)
elseif(KERNELS STREQUAL cuda)
  enable_language(CUDA)
  set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
endif()

polyloom_add_kernels(plate_kernels heat.loom LANGUAGE ${KERNELS})
add_executable(plate main.cpp)
target_link_libraries(plate PRIVATE plate_kernels)
