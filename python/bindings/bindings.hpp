#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <string>

#include "polyloom/kernel.hpp"

namespace nb = nanobind;

/// What crosses the border, and as what:
///
///     Name, NameSet   str, frozenset
///     DType           numpy.dtype, None if unknown; anything that names a type goes in
///     Tag             str, or the client's own object
///     Expr            `_core.Expr`, None if null; text, numbers and pymbolic go in too
///     Kernel, Program `_core.Kernel`, `_core.Program`
namespace polyloom::python {

/// Adds functions to `_core`. Each binding file defines one of these at namespace scope.
struct Bindings {
  explicit Bindings(void (*bind)(nb::module_& core));
};

/// For `def`: other threads run during the call. The function must not touch Python objects.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Keeps a Python object alive inside a kernel, which may be freed by any thread.
class Handle {
 public:
  explicit Handle(nb::handle object) : object_(object.inc_ref()) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();
  [[nodiscard]] nb::handle get() const { return object_; }

 private:
  nb::handle object_;
};

/// Raises `TypeError`: "expected `wanted`, not `value`".
[[noreturn]] void reject(nb::handle value, const char* wanted);

nb::object to_python(bool value);
nb::object to_python(int64_t value);
nb::object to_python(double value);
nb::object to_python(const std::string& value);
nb::object to_python(Name value);
nb::object to_python(const NameSet& value);
nb::object to_python(const DType& value);
nb::object to_python(const Tag& value);
nb::object to_python(const Expr& value);

/// Each raises a Python exception if `source` is something else.
void from_python(nb::handle source, bool& value);
void from_python(nb::handle source, int64_t& value);
void from_python(nb::handle source, double& value);
void from_python(nb::handle source, std::string& value);
void from_python(nb::handle source, Name& value);
void from_python(nb::handle source, NameSet& value);
void from_python(nb::handle source, DType& value);
void from_python(nb::handle source, Tag& value);
void from_python(nb::handle source, Expr& value);

}  // namespace polyloom::python

namespace nanobind::detail {

/// Lets bound functions take and return `T`.
template <class T>
struct PolyloomCaster {
  NB_TYPE_CASTER(T, const_name("object"))

  bool from_python(nb::handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      polyloom::python::from_python(source, value);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }
  static nb::handle from_cpp(const T& source, nb::rv_policy /*policy*/,
                             cleanup_list* /*cleanup*/) noexcept {
    try {
      return polyloom::python::to_python(source).release();
    } catch (const std::exception&) {
      return {};
    }
  }
};

template <>
struct type_caster<polyloom::Name> : PolyloomCaster<polyloom::Name> {};
template <>
struct type_caster<polyloom::NameSet> : PolyloomCaster<polyloom::NameSet> {};
template <>
struct type_caster<polyloom::DType> : PolyloomCaster<polyloom::DType> {};
template <>
struct type_caster<polyloom::Tag> : PolyloomCaster<polyloom::Tag> {};

}  // namespace nanobind::detail
