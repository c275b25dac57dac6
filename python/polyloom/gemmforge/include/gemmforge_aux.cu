#include <cuda_runtime.h>

#include <stdexcept>

#include "gemmforge_aux.h"

void gemmforge::checkErr(const std::string& file, int line) {
  const cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) return;
  throw std::runtime_error(file + ":" + std::to_string(line) + ": " + cudaGetErrorString(error));
}

void gemmforge::synchDevice(void* /*stream*/) {
  if (cudaDeviceSynchronize() != cudaSuccess) CHECK_ERR;
}
