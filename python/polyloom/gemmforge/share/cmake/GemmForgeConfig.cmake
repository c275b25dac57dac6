# Sets GemmForge_INCLUDE_DIRS, and GemmForge_SOURCES for the DEVICE_BACKEND.

get_filename_component(GemmForge_INCLUDE_DIRS "${CMAKE_CURRENT_LIST_DIR}/../../include" ABSOLUTE)
if(NOT DEFINED DEVICE_BACKEND)
  set(DEVICE_BACKEND cuda)
endif()

if(DEVICE_BACKEND MATCHES "^cuda$")
  set(GemmForge_SOURCES "${GemmForge_INCLUDE_DIRS}/gemmforge_aux.cu")
elseif(DEVICE_BACKEND MATCHES "^hip$")
  set(GemmForge_SOURCES "${GemmForge_INCLUDE_DIRS}/gemmforge_aux.cpp")
elseif(DEVICE_BACKEND MATCHES "^(oneapi|hipsycl|acpp)$")
  set(GemmForge_SOURCES "${GemmForge_INCLUDE_DIRS}/gemmforge_aux_sycl.cpp")
else()
  set(GemmForge_FOUND FALSE)
  set(GemmForge_NOT_FOUND_MESSAGE
    "DEVICE_BACKEND is '${DEVICE_BACKEND}', but must be cuda, hip, oneapi, hipsycl or acpp")
endif()
