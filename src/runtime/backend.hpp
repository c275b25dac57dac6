#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "polyloom/executor.hpp"

namespace polyloom::runtime {

/// Keeps the commands of one call in sequence, on an out-of-order OpenCL queue too.
struct Order {
  std::span<void* const> first = {};  ///< What commands wait for until there is a `last`.
  Event last = {};
};

/// What a device function takes, for OpenCL, which cannot tell by itself.
struct Passing {
  size_t size = 0;
  bool is_shared_pointer = false;
};

struct Grid {
  std::array<int64_t, 3> groups = {1, 1, 1};
  std::array<int64_t, 3> lanes = {1, 1, 1};
};

struct Launch {
  size_t function = 0;
  Grid grid = {};
  std::span<void*> values = {};  ///< A pointer to each argument's value.
  std::span<const Passing> passing = {};
};

struct GridLimits {
  int64_t group_size = 0;
  Grid largest = {};
  bool has_one_long_axis = false;  ///< Any one axis may have as many groups as the first.
};

/// Compiled code, loaded on a device. Its functions are numbered as they were listed for `build`.
class Module {
 public:
  virtual ~Module() = default;
  /// Null if any grid will do.
  [[nodiscard]] virtual const GridLimits* limits(size_t /*function*/) const { return nullptr; }
};

/// A byte of some memory. Arrays can overlap only if their spaces are equal.
struct Place {
  const void* space = nullptr;
  int64_t address = 0;
  bool is_read_only = false;
};

/// What differs between C, OpenCL and CUDA. All functions may be called by several threads at once.
class Backend {
 public:
  /// Backends with equal identities can run each other's modules.
  using Identity = std::array<const void*, 2>;

  virtual ~Backend() = default;

  [[nodiscard]] Target::Language language() const { return language_; }
  /// The kind that `allocate` gives.
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual int ordinal() const { return 0; }
  /// For `Target::architecture`.
  [[nodiscard]] virtual std::string architecture() const { return {}; }

  [[nodiscard]] virtual std::shared_ptr<Module> build(const GeneratedCode& code,
                                                      const std::vector<Name>& functions) = 0;
  virtual void launch(Module& module, const Launch& launch, Order& order) = 0;

  /// `get()` is the `data` of a view.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(int64_t bytes) = 0;
  /// Memory for one call. It may be released as soon as its last use is queued.
  [[nodiscard]] virtual std::shared_ptr<void> scratch(int64_t bytes) { return allocate(bytes); }
  /// A read-only image with the elements of a host array.
  [[nodiscard]] virtual std::shared_ptr<void> make_image(Name /*argument*/,
                                                         const ArrayView& /*host_array*/) {
    return nullptr;
  }
  /// Where the `data` of a device array is. Throws if this device cannot reach it.
  [[nodiscard]] virtual Place locate(Name argument, const ArrayView& array) const = 0;
  /// Copies all bytes that `from` spans to an array with the same strides. If either is on the
  /// host, it waits until that is done.
  virtual void copy(const ArrayView& to, const ArrayView& from, Order& order) = 0;

  /// Makes sure that `order.last` marks the end of the call, where there are events.
  virtual void mark_end(Order& /*order*/) {}
  virtual void finish() {}

 protected:
  Backend(Target::Language language, Memory memory, Identity identity)
      : language_(language), memory_(memory), identity_(identity) {}

  /// The error for an array in memory of another kind.
  [[noreturn]] void reject_memory(Name argument, const ArrayView& array) const;

 private:
  Target::Language language_;
  Memory memory_;
  Identity identity_;
};

[[nodiscard]] std::shared_ptr<Backend> make_cpu_backend(Target::Language language);
[[nodiscard]] std::shared_ptr<Backend> make_opencl_backend(void* queue);
[[nodiscard]] std::shared_ptr<Backend> make_cuda_backend(int ordinal, void* stream);

/// The error for source that a compiler refused, with the telling lines of its log.
[[nodiscard]] Error compile_error(std::string_view compiler, const Kernel& kernel,
                                  std::string_view log);

/// The flags that the user added to the kernel's target and options.
[[nodiscard]] std::vector<std::string> user_flags(const Kernel& kernel);

}  // namespace polyloom::runtime
