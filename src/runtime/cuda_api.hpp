#pragma once

#include <cstdint>
#include <string>

#include "polyloom/code.hpp"
#include "runtime/library.hpp"

/// The part of the CUDA driver API that Polyloom calls, so that no build needs its headers.
namespace polyloom::runtime::cuda {

using Handle = void*;
using Status = int;
using Address = unsigned long long;

constexpr Status error_out_of_memory = 2;
constexpr Status error_launch_out_of_resources = 701;

constexpr int device_max_block_dim_x = 2;  ///< Then y and z.
constexpr int device_max_grid_dim_x = 5;   ///< Then y and z.
constexpr int device_compute_capability_major = 75;
constexpr int device_compute_capability_minor = 76;
constexpr int device_max_shared_memory_per_block_optin = 97;
constexpr int function_max_threads_per_block = 0;
constexpr int function_max_dynamic_shared_size_bytes = 8;
constexpr int pool_release_threshold = 4;

struct PoolProperties {
  int allocation_type = 1;  ///< Pinned, the only one.
  int handle_types = 0;
  int location_type = 1;  ///< A device.
  int device = 0;
  uint64_t reserved[9] = {};
};

struct Api {
  Library library;

  Import<Status(unsigned)> init{library, "cuInit"};
  Import<Status(int*)> driver_version{library, "cuDriverGetVersion"};
  Import<Status(Status, const char**)> error_string{library, "cuGetErrorString"};
  Import<Status(int*)> device_count{library, "cuDeviceGetCount"};
  Import<Status(int*, int)> device{library, "cuDeviceGet"};
  Import<Status(char*, int, int)> device_name{library, "cuDeviceGetName"};
  Import<Status(int*, int, int)> device_attribute{library, "cuDeviceGetAttribute"};

  Import<Status(Handle*, int)> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  Import<Status(Handle*)> current_context{library, "cuCtxGetCurrent"};
  Import<Status(Handle)> push_context{library, "cuCtxPushCurrent_v2"};
  Import<Status(Handle*)> pop_context{library, "cuCtxPopCurrent_v2"};
  Import<Status()> synchronize_context{library, "cuCtxSynchronize"};
  Import<Status(Handle)> synchronize_stream{library, "cuStreamSynchronize"};

  Import<Status(Handle*, const void*)> load_module{library, "cuModuleLoadData"};
  Import<Status(Handle)> unload_module{library, "cuModuleUnload"};
  Import<Status(Handle*, Handle, const char*)> module_function{library, "cuModuleGetFunction"};
  Import<Status(int*, int, Handle)> function_attribute{library, "cuFuncGetAttribute"};
  Import<Status(Handle, int, int)> set_function_attribute{library, "cuFuncSetAttribute"};
  Import<Status(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                Handle, void**, void**)>
      launch{library, "cuLaunchKernel"};

  Import<Status(Address*, size_t)> allocate{library, "cuMemAlloc_v2"};
  Import<Status(Address)> free{library, "cuMemFree_v2"};
  Import<Status(Handle*, const PoolProperties*)> create_pool{library, "cuMemPoolCreate"};
  Import<Status(Handle, int, void*)> set_pool_attribute{library, "cuMemPoolSetAttribute"};
  Import<Status(Address*, size_t, Handle, Handle)> allocate_from_pool{library,
                                                                      "cuMemAllocFromPoolAsync"};
  Import<Status(Address, Handle)> free_on_stream{library, "cuMemFreeAsync"};
  Import<Status(Address, Address, size_t, Handle)> copy{library, "cuMemcpyAsync"};
};

/// Loads and initializes the driver.
[[nodiscard]] const Api& api();

/// Throws unless `status` is success. `action` completes "CUDA could not ...".
void check(Status status, const char* action);

/// Machine code for an architecture such as 90, by NVRTC or from the cache. It needs no device.
/// An NVRTC of the driver's major version is preferred.
[[nodiscard]] std::string compile_cubin(const GeneratedCode& code, int architecture,
                                        int driver_major);

}  // namespace polyloom::runtime::cuda
