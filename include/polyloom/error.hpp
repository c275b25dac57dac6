#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace polyloom {

/// Text that a user wrote, kept so that errors can quote it.
struct Source {
  std::string name;  ///< A path, or a label such as "<instructions>".
  std::string text;
};

/// A range of bytes in a source. Spans never affect equality, hashes or generated code.
struct Span {
  std::shared_ptr<const Source> source;
  uint32_t begin = 0;
  uint32_t end = 0;

  explicit operator bool() const { return source != nullptr; }
  friend bool operator==(const Span& /*a*/, const Span& /*b*/) { return true; }
};

/// Why something was refused. Python raises one exception class per kind.
enum class ErrorKind : uint8_t {
  General,
  Syntax,
  Transform,
  Type,
  TypeInference,
  NotAffine,
  StaticValue,
  OutOfBounds,
  DomainTree,
  DependencyCycle,
  AccessNotOrdered,
  Unschedulable,
  MissingBarrier,
  MissingDefinition,
  NotTriangular,
  Race,
  Unsupported,
  Limit,
  ArgumentType,   ///< A call with a wrong, unknown or missing argument or dtype.
  ArgumentValue,  ///< A call with a wrong shape, stride or parameter value.
  Toolchain,      ///< A compiler or driver is missing, or failed.
  Internal,
};

/// The only exception that Polyloom throws. `what()` reads:
///
///     loop 'i' cannot run in parallel as 'g.0'
///       prefix.loom:4:10
///       4 |   s[i] = s[i-1] + a[i]
///         |          ^~~~~~ with n = 3, iteration i = 2 reads s[1], ...
///       fix: leave 'i' sequential
class Error : public std::runtime_error {
 public:
  struct Details {
    Span span = {};
    std::string label = {};  ///< Printed after the caret.
    std::string fix = {};
  };

  Error(ErrorKind kind, std::string message) : Error(kind, std::move(message), Details{}) {}
  Error(ErrorKind kind, std::string message, Details details);

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  [[nodiscard]] const std::string& message() const { return message_; }
  [[nodiscard]] const Details& details() const { return details_; }

 private:
  ErrorKind kind_;
  std::string message_;
  Details details_;
};

struct Warning {
  std::string id;  ///< What `silenced_warnings` matches, such as "write_race(update)".
  std::string message;
};

/// Replaces the process-wide handler, which at first prints to stderr. Returns the old one.
using WarningHandler = std::function<void(const Warning&)>;
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace polyloom
