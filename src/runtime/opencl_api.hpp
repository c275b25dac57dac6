#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/library.hpp"

/// The part of OpenCL that Polyloom calls, so that no build needs its headers.
namespace polyloom::runtime::cl {

using Handle = void*;
using Status = int32_t;
using Count = uint32_t;
using Flags = uint64_t;
using Info = Status(Handle, uint32_t, size_t, void*, size_t*);

constexpr Status mem_object_allocation_failure = -4;
constexpr Status out_of_resources = -5;
constexpr Status out_of_host_memory = -6;
constexpr Status invalid_work_group_size = -54;
constexpr Status invalid_buffer_size = -61;

constexpr uint32_t platform_name = 0x0902;
constexpr uint32_t device_type = 0x1000;
constexpr uint32_t device_max_work_group_size = 0x1004;
constexpr uint32_t device_max_work_item_sizes = 0x1005;
constexpr uint32_t device_single_fp_config = 0x101B;
constexpr uint32_t device_local_mem_size = 0x1023;
constexpr uint32_t device_name = 0x102B;
constexpr uint32_t driver_version = 0x102D;
constexpr uint32_t device_version = 0x102F;
constexpr uint32_t device_platform = 0x1031;
constexpr uint32_t queue_context = 0x1090;
constexpr uint32_t queue_device = 0x1091;
constexpr uint32_t mem_flags = 0x1101;
constexpr uint32_t mem_context = 0x1106;
constexpr uint32_t mem_associated_memobject = 0x1107;
constexpr uint32_t mem_offset = 0x1108;
constexpr uint32_t program_num_devices = 0x1162;
constexpr uint32_t program_binary_sizes = 0x1165;
constexpr uint32_t program_binaries = 0x1166;
constexpr uint32_t program_build_log = 0x1183;
constexpr uint32_t kernel_local_mem_size = 0x11B2;

constexpr Flags device_type_gpu = 1U << 2U;
constexpr Flags device_type_all = 0xFFFFFFFF;
constexpr Flags fp_correctly_rounded_divide_sqrt = 1U << 7U;
constexpr Flags mem_read_write = 1U << 0U;
constexpr Flags mem_read_only = 1U << 2U;
constexpr Flags mem_copy_host_ptr = 1U << 5U;

constexpr uint32_t channels_r = 0x10B0;
constexpr uint32_t channels_rg = 0x10B2;
constexpr uint32_t channels_rgba = 0x10B5;
constexpr uint32_t channel_signed_int32 = 0x10D9;
constexpr uint32_t channel_unsigned_int32 = 0x10DC;
constexpr uint32_t channel_float = 0x10DE;
constexpr uint32_t mem_object_image2d = 0x10F1;
constexpr uint32_t mem_object_image3d = 0x10F2;
constexpr uint32_t mem_object_image1d = 0x10F4;

struct ImageFormat {
  uint32_t channels = 0;
  uint32_t channel_type = 0;
};

struct ImageDescription {
  uint32_t type = 0;
  size_t extents[3] = {};  ///< Width, height and depth.
  size_t array_size = 0;
  size_t row_pitch = 0;
  size_t slice_pitch = 0;
  uint32_t mip_levels = 0;
  uint32_t samples = 0;
  Handle buffer = nullptr;
};

struct Api {
  Library library;

  Import<Status(Count, Handle*, Count*)> platform_ids{library, "clGetPlatformIDs"};
  Import<Status(Handle, Flags, Count, Handle*, Count*)> device_ids{library, "clGetDeviceIDs"};
  Import<Info> platform_info{library, "clGetPlatformInfo"};
  Import<Info> device_info{library, "clGetDeviceInfo"};
  Import<Info> queue_info{library, "clGetCommandQueueInfo"};
  Import<Info> memory_info{library, "clGetMemObjectInfo"};
  Import<Info> program_info{library, "clGetProgramInfo"};
  Import<Status(Handle, Handle, uint32_t, size_t, void*, size_t*)> build_info{
      library, "clGetProgramBuildInfo"};
  Import<Status(Handle, Handle, uint32_t, size_t, void*, size_t*)> group_info{
      library, "clGetKernelWorkGroupInfo"};

  Import<Handle(const intptr_t*, Count, const Handle*, void*, void*, Status*)> create_context{
      library, "clCreateContext"};
  Import<Handle(Handle, Handle, Flags, Status*)> create_queue{library, "clCreateCommandQueue"};
  Import<Handle(Handle, Flags, size_t, void*, Status*)> create_buffer{library, "clCreateBuffer"};
  Import<Handle(Handle, Flags, const ImageFormat*, const ImageDescription*, void*, Status*)>
      create_image{library, "clCreateImage"};
  Import<Handle(Handle, Count, const char**, const size_t*, Status*)> program_from_source{
      library, "clCreateProgramWithSource"};
  Import<Handle(Handle, Count, const Handle*, const size_t*, const char**, Status*, Status*)>
      program_from_binary{library, "clCreateProgramWithBinary"};
  Import<Status(Handle, Count, const Handle*, const char*, void*, void*)> build_program{
      library, "clBuildProgram"};
  Import<Handle(Handle, const char*, Status*)> create_kernel{library, "clCreateKernel"};

  Import<Status(Handle, Count, size_t, const void*)> set_argument{library, "clSetKernelArg"};
  Import<Status(Handle, Count, const void*)> set_shared_argument{library,
                                                                 "clSetKernelArgSVMPointer"};
  Import<Status(Handle, Handle, Count, const size_t*, const size_t*, const size_t*, Count,
                const Handle*, Handle*)>
      enqueue_kernel{library, "clEnqueueNDRangeKernel"};
  Import<Status(Handle, Handle, uint32_t, size_t, size_t, void*, Count, const Handle*, Handle*)>
      enqueue_read{library, "clEnqueueReadBuffer"};
  Import<Status(Handle, Handle, uint32_t, size_t, size_t, const void*, Count, const Handle*,
                Handle*)>
      enqueue_write{library, "clEnqueueWriteBuffer"};
  Import<Status(Handle, Handle, Handle, size_t, size_t, size_t, Count, const Handle*, Handle*)>
      enqueue_copy{library, "clEnqueueCopyBuffer"};
  Import<Status(Handle, Count, const Handle*, Handle*)> enqueue_marker{
      library, "clEnqueueMarkerWithWaitList"};
  Import<Status(Handle)> finish{library, "clFinish"};

  Import<Status(Handle)> retain_queue{library, "clRetainCommandQueue"};
  Import<Status(Handle)> release_queue{library, "clReleaseCommandQueue"};
  Import<Status(Handle)> release_memory{library, "clReleaseMemObject"};
  Import<Status(Handle)> release_program{library, "clReleaseProgram"};
  Import<Status(Handle)> release_kernel{library, "clReleaseKernel"};
  Import<Status(Handle)> release_event{library, "clReleaseEvent"};
};

[[nodiscard]] const Api& api();

/// Throws unless `status` is success. `action` completes "OpenCL could not ...".
void check(Status status, const char* action);

template <class T>
[[nodiscard]] T query(const Import<Info>& info, Handle object, uint32_t property) {
  T value = {};
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  check(info(object, property, sizeof value, &value, nullptr), "answer a query");
  return value;
}

[[nodiscard]] std::string query_text(const Import<Info>& info, Handle object, uint32_t property);

/// The process-wide queue of the device that `choice` means for `Device::opencl`.
[[nodiscard]] Handle shared_queue(std::string_view choice);

/// The folder of OpenCL headers beside pyopencl's library, once that is the preferred one.
[[nodiscard]] std::string pyopencl_headers();

}  // namespace polyloom::runtime::cl
