#include "runtime/opencl_api.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "polyloom/device.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace runtime::cl {
namespace {

std::mutex preference_mutex;

std::vector<std::string>& loader_files() {
  static std::vector<std::string> files = {"libOpenCL.so.1"};
  return files;
}

struct Candidate {
  Handle device = nullptr;
  std::string label;  ///< "0:1 platform, device"
  bool is_gpu = false;
  Handle queue = nullptr;
};

std::vector<Candidate> list_candidates() {
  constexpr Count most = 64;
  std::vector<Candidate> found;
  std::array<Handle, most> platforms = {};
  Count platform_count = 0;
  if (api().platform_ids(most, platforms.data(), &platform_count) != 0) platform_count = 0;
  for (Count p = 0; p < std::min(platform_count, most); ++p) {
    std::array<Handle, most> devices = {};
    Count count = 0;
    if (api().device_ids(platforms[p], device_type_all, most, devices.data(), &count) != 0)
      continue;
    for (Count d = 0; d < std::min(count, most); ++d) {
      found.push_back(
          {devices[d],
           fmt::format("{}:{} {}, {}", p, d,
                       query_text(api().platform_info, platforms[p], platform_name),
                       query_text(api().device_info, devices[d], device_name)),
           (query<Flags>(api().device_info, devices[d], device_type) & device_type_gpu) != 0});
    }
  }
  if (found.empty()) {
    throw Error(ErrorKind::Toolchain, "there is no OpenCL device",
                {.fix = "install a driver, such as pocl-opencl-icd, or use the target 'c'"});
  }
  return found;
}

Candidate& choose_candidate(std::vector<Candidate>& candidates, const std::string& choice) {
  const bool is_number = choice.find_first_not_of("0123456789:") == std::string::npos;
  std::vector<std::string> labels;
  for (Candidate& candidate : candidates) {
    const std::string& label = candidate.label;
    const bool matches = is_number
                             ? label.starts_with(choice + ' ') || label.starts_with(choice + ':')
                             : strcasestr(label.c_str(), choice.c_str()) != nullptr;
    if (choice.empty() ? candidate.is_gpu : matches) return candidate;
    labels.push_back(label);
  }
  if (choice.empty()) return candidates.front();
  throw Error(ErrorKind::ArgumentValue, fmt::format("no OpenCL device matches '{}'", choice),
              {.fix = "choose one of: " + join(labels, "; ")});
}

}  // namespace

const Api& api() {
  static const Api loaded = [] {
    const std::lock_guard lock(preference_mutex);
    return Api{Library(loader_files(), "the OpenCL loader",
                       "install a loader and a driver, such as pocl-opencl-icd")};
  }();
  return loaded;
}

void check(Status status, const char* action) {
  if (status == 0) return;
  const std::string failure = fmt::format("OpenCL could not {} (error {})", action, status);
  if (status == mem_object_allocation_failure || status == out_of_host_memory ||
      status == invalid_buffer_size) {
    throw Error(ErrorKind::Limit, failure + ": the device has not enough memory");
  }
  if (status == out_of_resources || status == invalid_work_group_size) {
    throw Error(ErrorKind::Limit, failure + ": the kernel needs more than the device has",
                {.fix = "use smaller groups, or fewer private and local temporaries"});
  }
  throw Error(ErrorKind::Toolchain, failure);
}

std::string query_text(const Import<Info>& info, Handle object, uint32_t property) {
  std::array<char, 1024> text = {};
  check(info(object, property, text.size() - 1, text.data(), nullptr), "answer a query");
  return text.data();
}

Handle shared_queue(std::string_view choice) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // Never freed: drivers may be gone by the time that statics are destroyed.
  static auto* const candidates = new std::vector<Candidate>(list_candidates());
  Candidate& chosen = choose_candidate(*candidates, std::string(choice));
  if (chosen.queue == nullptr) {
    Status status = 0;
    Handle context = api().create_context(nullptr, 1, &chosen.device, nullptr, nullptr, &status);
    check(status, "create a context");
    chosen.queue = api().create_queue(context, chosen.device, 0, &status);
    check(status, "create a queue");
  }
  return chosen.queue;
}

std::string pyopencl_headers() {
  const std::lock_guard lock(preference_mutex);
  return std::filesystem::path(loader_files().front()).replace_filename("cl");
}

}  // namespace runtime::cl

void prefer_opencl_library(const std::string& path) {
  const std::lock_guard lock(runtime::cl::preference_mutex);
  std::vector<std::string>& files = runtime::cl::loader_files();
  files = {path, files.back()};
}

}  // namespace polyloom
