#include "runtime/library.hpp"

#include <dlfcn.h>

#include "support/text.hpp"

namespace polyloom::runtime {

Library::Library(const std::vector<std::string>& files, const std::string& what,
                 const std::string& fix) {
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) return;
  }
  throw Error(ErrorKind::Toolchain, fmt::format("{} ({}) was not found", what, files.front()),
              {.fix = fix});
}

void* Library::find(const char* function) const {
  void* preloaded = dlsym(RTLD_DEFAULT, function);
  return preloaded != nullptr ? preloaded : dlsym(handle_, function);
}

void throw_missing_function(const char* name) {
  throw Error(ErrorKind::Toolchain, fmt::format("the driver is too old: it lacks {}", name));
}

}  // namespace polyloom::runtime
