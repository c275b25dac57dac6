// Helpers that programs written for gemmforge call. Generated launchers need none of them.

#pragma once

#include <string>

namespace gemmforge {

// Throws if the device has reported an error.
void checkErr(const std::string& file, int line);

// Waits for the device. With SYCL, `stream` is the queue to wait for.
void synchDevice(void* stream = nullptr);

}  // namespace gemmforge

#define CHECK_ERR gemmforge::checkErr(__FILE__, __LINE__)
