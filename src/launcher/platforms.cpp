// How each platform allocates and launches.

#include "emit/dialect.hpp"
#include "launcher/platform.hpp"

namespace polyloom {
namespace {

// `$` is the most groups.
constexpr std::string_view cpu_primitives = R"(#include <stdlib.h>

typedef int (*pl_function)(void **);

PL_HELPER int pl_fits(const pl_work *work) {
  return (double)work->groups[0] * (double)work->groups[1] * (double)work->groups[2] <= $;
}

PL_HELPER void *pl_new(pl_call *call, size_t bytes, size_t alignment) {
  return (void)call, aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

PL_HELPER void pl_delete(pl_call *call, void *memory) { (void)call, free(memory); }

PL_HELPER void pl_run(pl_call *call, pl_function function, const pl_work *work) {
  __asm__("" : : "r"(work->values) : "memory");  // The kernel reads them as its own types.
  if (function(work->values)) pl_fail(call, POLYLOOM_NO_MEMORY);
}
)";

// HIP has the functions of CUDA's runtime, under another prefix, which `$` is.
constexpr std::string_view gpu_primitives = R"(typedef const void *pl_function;

PL_HELPER int pl_fits(const pl_work *work) {
  const int64_t *groups = work->groups, *lanes = work->lanes;
  if (lanes[0] > 1024 || lanes[1] > 1024 || lanes[2] > 1024) return 0;
  if (lanes[0] * lanes[1] * lanes[2] > 1024) return 0;
#ifdef __HIP_PLATFORM_AMD__
  for (int i = 0; i < 3; ++i) {
    if (groups[i] > INT32_MAX || groups[i] * lanes[i] > UINT32_MAX) return 0;
  }
  return 1;
#else
  return lanes[2] <= 64 && groups[0] <= INT32_MAX && groups[1] <= 65535 && groups[2] <= 65535;
#endif
}

PL_HELPER int pl_succeeds(pl_call *call, $Error_t error) {
  pl_fail(call, error == $ErrorMemoryAllocation ? POLYLOOM_NO_MEMORY : -(int)error);
  return error == $Success;
}

PL_HELPER void *pl_new(pl_call *call, size_t bytes, size_t) {
  void *memory = NULL;
  return pl_succeeds(call, $MallocAsync(&memory, bytes, ($Stream_t)call->stream)) ? memory : NULL;
}

PL_HELPER void pl_delete(pl_call *call, void *memory) {
  pl_succeeds(call, $FreeAsync(memory, ($Stream_t)call->stream));
}

PL_HELPER void pl_run(pl_call *call, pl_function function, const pl_work *work) {
  const int bytes = (int)work->shared_bytes;
  const $FuncAttribute limit = $FuncAttributeMaxDynamicSharedMemorySize;
  if (bytes > 0 && !pl_succeeds(call, $FuncSetAttribute(function, limit, bytes))) return;
  const dim3 groups((unsigned)work->groups[0], (unsigned)work->groups[1], (unsigned)work->groups[2]);
  const dim3 lanes((unsigned)work->lanes[0], (unsigned)work->lanes[1], (unsigned)work->lanes[2]);
  pl_succeeds(call, $LaunchKernel(function, groups, lanes, work->values, (size_t)bytes,
                                  ($Stream_t)call->stream));
}
)";

constexpr std::string_view sycl_primitives =
    R"(typedef sycl::event (*pl_function)(sycl::queue &, sycl::nd_range<3>, void **);

PL_HELPER int pl_fits(const pl_work *) { return 1; }

template <class Work>
PL_HELPER void pl_on_queue(pl_call *call, const Work &work) {
  try {
    if (!call->stream) throw sycl::exception(sycl::make_error_code(sycl::errc::invalid));
    work(*(sycl::queue *)call->stream);
  } catch (const sycl::exception &error) {
    pl_fail(call, error.code().value() > 0 ? -error.code().value() : -1);
  }
}

PL_HELPER void *pl_new(pl_call *call, size_t bytes, size_t alignment) {
  void *memory = NULL;
  pl_on_queue(call, [&](sycl::queue &queue) {
    memory = sycl::aligned_alloc_device(alignment, bytes, queue);
  });
  return memory;
}

PL_HELPER void pl_delete(pl_call *call, void *memory) {
  pl_on_queue(call, [&](sycl::queue &queue) {
    queue.wait();
    sycl::free(memory, queue);
  });
}

// SYCL's last dimension is the fastest.
PL_HELPER void pl_run(pl_call *call, pl_function function, const pl_work *work) {
  pl_on_queue(call, [&](sycl::queue &queue) {
    const sycl::range<3> groups(work->groups[2], work->groups[1], work->groups[0]);
    const sycl::range<3> lanes(work->lanes[2], work->lanes[1], work->lanes[0]);
    if (call->has_launched && !queue.is_in_order()) queue.wait();
    function(queue, sycl::nd_range<3>(groups * lanes, lanes), work->values);
  });
}
)";

constexpr std::string_view opencl_header = R"(#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
)";

constexpr std::string_view opencl_primitives = R"(#include <stdlib.h>

// A program keeps its context alive, so no other context takes that address.
typedef struct pl_build {
  cl_context context;
  cl_device_id device;
  cl_program program;
  struct pl_build *next;
} pl_build;

// The second `options` are for a device that can round quotients and roots correctly.
typedef struct { const char *text, *options[2]; pl_build *builds; } pl_source;
typedef struct { pl_source *source; const char *name; } pl_function;

PL_HELPER pl_function pl_function_in(pl_source *source, const char *name) {
  const pl_function function = {source, name};
  return function;
}

PL_HELPER int pl_succeeds(pl_call *call, cl_int error) {
  pl_fail(call, error);
  return error == CL_SUCCESS;
}

PL_HELPER pl_place pl_locate(pl_call *call, const void *data) {
  cl_mem buffer = (cl_mem)data, whole = NULL;
  size_t start = 0, size = 0;
  pl_fail(call, clGetMemObjectInfo(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, NULL));
  pl_fail(call, clGetMemObjectInfo(buffer, CL_MEM_OFFSET, sizeof start, &start, NULL));
  pl_fail(call, clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
  const pl_place place = {whole ? whole : buffer, (int64_t)start, 0, (int64_t)size};
  return place;
}

PL_HELPER int pl_fits(const pl_work *work) { return (void)work, 1; }

PL_HELPER void *pl_of_queue(pl_call *call, cl_command_queue_info what) {
  void *handle = NULL;
  cl_command_queue queue = (cl_command_queue)call->stream;
  pl_fail(call, clGetCommandQueueInfo(queue, what, sizeof handle, &handle, NULL));
  return handle;
}

PL_HELPER void *pl_new(pl_call *call, size_t bytes, size_t alignment) {
  cl_context context = (cl_context)pl_of_queue(call, CL_QUEUE_CONTEXT);
  return (void)alignment, clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
}

PL_HELPER void pl_delete(pl_call *call, void *memory) {
  pl_fail(call, clReleaseMemObject((cl_mem)memory));
}

// Builds once for each context and device. Threads that come at once may each build.
PL_HELPER cl_program pl_program(pl_call *call, pl_source *source) {
  pl_build build = {(cl_context)pl_of_queue(call, CL_QUEUE_CONTEXT),
                    (cl_device_id)pl_of_queue(call, CL_QUEUE_DEVICE), NULL,
                    __atomic_load_n(&source->builds, __ATOMIC_ACQUIRE)};
  for (const pl_build *known = build.next; known; known = known->next) {
    if (known->context == build.context && known->device == build.device) return known->program;
  }
  cl_int error = CL_SUCCESS;
  build.program = clCreateProgramWithSource(build.context, 1, &source->text, NULL, &error);
  if (!pl_succeeds(call, error)) return NULL;
  cl_device_fp_config floats = 0;
  clGetDeviceInfo(build.device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
  const char *options = source->options[(floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0];
  error = clBuildProgram(build.program, 1, &build.device, options, NULL, NULL);
  pl_build *kept = pl_succeeds(call, error) ? (pl_build *)malloc(sizeof build) : NULL;
  if (!kept) {
    pl_fail(call, POLYLOOM_NO_MEMORY);
    clReleaseProgram(build.program);
    return NULL;
  }
  *kept = build;
  while (!__atomic_compare_exchange_n(&source->builds, &kept->next, kept, 0, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE)) {}
  return build.program;
}

// Each launch has a kernel object of its own, since threads cannot share its arguments.
PL_HELPER void pl_run(pl_call *call, pl_function function, const pl_work *work) {
  cl_command_queue queue = (cl_command_queue)call->stream;
  cl_program program = pl_program(call, function.source);
  if (!program) return;
  cl_int error = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, function.name, &error);
  if (!pl_succeeds(call, error)) return;
  for (unsigned i = 0; i < work->count; ++i) {
    pl_fail(call, clSetKernelArg(kernel, i, work->sizes[i], work->values[i]));
  }
  size_t items[3], lanes[3];
  for (int i = 0; i < 3; ++i) {
    lanes[i] = (size_t)work->lanes[i];
    items[i] = (size_t)work->groups[i] * lanes[i];
  }
  if (call->has_launched) pl_fail(call, clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
  if (!call->status) {
    pl_fail(call, clEnqueueNDRangeKernel(queue, kernel, 3, NULL, items, lanes, 0, NULL, NULL));
  }
  clReleaseKernel(kernel);
}
)";

}  // namespace

const Platform& platform_of(Target::Language language) {
  static constexpr Platform c = {
      .suffix = ".c", .function = "{0}_entry", .primitives = cpu_primitives, .variant = "4e18"};
  static const Platform ispc = {.suffix = ".c",
                                .device_suffix = ".ispc",
                                .declaration = "POLYLOOM_EXTERN int {0}_entry(void **);\n",
                                .function = "{0}_entry",
                                .primitives = cpu_primitives,
                                .variant = "INT32_MAX",
                                .extras = ispc_task_system()};
  static constexpr Platform cuda = {.suffix = ".cu",
                                    .stream = "cudaStream_t",
                                    .function = "(const void *){0}",
                                    .primitives = gpu_primitives,
                                    .variant = "cuda"};
  static constexpr Platform hip = {.suffix = ".hip",
                                   .stream = "hipStream_t",
                                   .function = "(const void *){0}",
                                   .primitives = gpu_primitives,
                                   .variant = "hip"};
  static constexpr Platform sycl = {.suffix = ".cpp",
                                    .stream = "sycl::queue *",
                                    .function = "{0}_entry",
                                    .primitives = sycl_primitives};
  static constexpr Platform opencl = {.suffix = ".c",
                                      .stream = "cl_command_queue",
                                      .buffer = "cl_mem ",
                                      .header_needs = opencl_header,
                                      .function = "pl_function_in(&{1}, \"{0}\")",
                                      .primitives = opencl_primitives};
  switch (language) {
    case Target::Language::C:
      return c;
    case Target::Language::Ispc:
      return ispc;
    case Target::Language::Cuda:
      return cuda;
    case Target::Language::Hip:
      return hip;
    case Target::Language::Sycl:
      return sycl;
    default:
      return opencl;
  }
}

}  // namespace polyloom
