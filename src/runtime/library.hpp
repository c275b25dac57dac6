#pragma once

#include <string>
#include <vector>

namespace polyloom::runtime {

/// A driver that is loaded at run time and stays loaded.
class Library {
 public:
  /// Opens the first of `files` that is there; else throws that `what` is missing.
  Library(const std::vector<std::string>& files, const std::string& what, const std::string& fix);

  /// Null if there is no such function. One that was preloaded, as by a debugger, comes first.
  [[nodiscard]] void* find(const char* function) const;

 private:
  void* handle_ = nullptr;
};

[[noreturn]] void throw_missing_function(const char* name);

/// A function of a library. Calling one that an old driver lacks is an error.
template <class Signature>
class Import;

template <class Result, class... Parameters>
class Import<Result(Parameters...)> {
 public:
  Import(const Library& library, const char* name)
      : name_(name), function_(reinterpret_cast<Result (*)(Parameters...)>(library.find(name))) {}

  [[nodiscard]] const char* name() const { return name_; }
  explicit operator bool() const { return function_ != nullptr; }
  Result operator()(Parameters... arguments) const {
    if (function_ == nullptr) throw_missing_function(name_);
    return function_(arguments...);
  }

 private:
  const char* name_;
  Result (*function_)(Parameters...);
};

}  // namespace polyloom::runtime
