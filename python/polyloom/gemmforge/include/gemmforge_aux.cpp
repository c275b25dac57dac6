#include <hip/hip_runtime.h>

#include <stdexcept>

#include "gemmforge_aux.h"

void gemmforge::checkErr(const std::string& file, int line) {
  const hipError_t error = hipGetLastError();
  if (error == hipSuccess) return;
  throw std::runtime_error(file + ":" + std::to_string(line) + ": " + hipGetErrorString(error));
}

void gemmforge::synchDevice(void* /*stream*/) {
  if (hipDeviceSynchronize() != hipSuccess) CHECK_ERR;
}
