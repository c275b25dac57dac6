#include <stdexcept>
#include <sycl/sycl.hpp>

#include "gemmforge_aux.h"

// SYCL throws its errors by itself.
void gemmforge::checkErr(const std::string& /*file*/, int /*line*/) {}

void gemmforge::synchDevice(void* stream) {
  if (stream == nullptr) throw std::invalid_argument("synchDevice needs a sycl::queue");
  static_cast<sycl::queue*>(stream)->wait_and_throw();
}
