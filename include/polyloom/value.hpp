#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "polyloom/kernel.hpp"
#include "polyloom/match.hpp"

namespace polyloom {

/// An argument or result of a transformation, as Python or a kernel file spells it.
///
/// It holds nothing (None) or one of the types that its constructors take. Any integer is held as
/// `int64_t`, and any text as `std::string`.
class Value {
 public:
  struct Auto {};      ///< `lp.auto`
  struct Ellipsis {};  ///< `...`
  /// A list, tuple or set.
  using List = std::vector<Value>;
  using Dict = std::vector<std::pair<Value, Value>>;
  using Function = std::function<Value(const List&)>;

  Value() = default;
  Value(Auto held);
  Value(Ellipsis held);
  Value(bool held);
  Value(int held);
  Value(int64_t held);
  Value(double held);
  Value(std::string held);
  Value(const char* held);
  Value(Name held);
  Value(List held);
  Value(Dict held);
  Value(NameSet held);  ///< A frozenset in Python.
  Value(Expr held);     ///< Also a NumPy scalar, as a typed literal.
  Value(DType held);
  Value(Tag held);
  Value(LoopTag held);
  Value(AddressSpace held);
  Value(Match held);
  Value(StackMatch held);
  Value(Domain held);
  Value(Variable held);
  Value(Statement held);
  Value(Rule held);
  Value(Target held);
  Value(Kernel held);
  Value(Program held);
  explicit Value(Function held);

  [[nodiscard]] bool is_none() const { return !held_.has_value(); }
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::any_cast<T>(&held_);
  }
  template <class T>
  [[nodiscard]] bool is() const {
    return get_if<T>() != nullptr;
  }

  /// Where a kernel file spells it.
  [[nodiscard]] const Span& span() const { return span_; }
  void set_span(Span span) { span_ = std::move(span); }

 private:
  std::any held_;
  Span span_;
};

/// As a kernel file spells it. What has no such spelling shows as its type: "<kernel>".
[[nodiscard]] std::string to_string(const Value& value);

}  // namespace polyloom
