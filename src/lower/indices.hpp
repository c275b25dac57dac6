#pragma once

#include <optional>

#include "analysis/sizes.hpp"
#include "analysis/types.hpp"
#include "lower/grid.hpp"
#include "polyloom/code.hpp"

namespace polyloom {

/// The loop variables at one place in the generated code, and integer arithmetic on them.
class Indices {
 public:
  Indices(const Kernel& kernel, const IterationSpaces& spaces, const Grid& grid,
          const CallPromises& promises, const NameMap<SizeLimits>& limits, DType loop_type);

  /// Gives a loop variable a value, or with nothing makes it a variable again, until it goes out
  /// of scope.
  class Binding {
   public:
    Binding(Indices& indices, Name name, std::optional<Affine> value);
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;
    ~Binding() { indices_.exchange(name_, std::move(outer_)); }

   private:
    Indices& indices_;
    Name name_;
    std::optional<Affine> outer_;
  };

  /// Records that the generated code has a variable of this name.
  void declare(Name name, bool is_nonnegative, const DType& type, const ValueRange& range = {});
  /// Tells later uses how large the size is that `temporary` is assigned.
  void note_assigned(const Variable& temporary, const Expr& size);
  /// Holds the values of a loop variable between these resolved bounds.
  [[nodiscard]] ValueRange range_between(const Expr& first, const Expr& last) const;

  /// `value` in terms of the variables that exist here.
  [[nodiscard]] Affine resolve(const Affine& value) const;
  [[nodiscard]] std::optional<Affine> affine_of(const Expr& index) const;
  /// Less the constraints that are settled here; empty if it never holds.
  [[nodiscard]] Set resolve(const Set& condition) const;
  [[nodiscard]] bool is_nonnegative(const Affine& resolved) const;

  /// Whether `expr` only combines integers that affine expressions may name.
  [[nodiscard]] bool is_arithmetic(const Expr& expr) const;
  /// Such an expression in terms of the variables that exist here.
  [[nodiscard]] Expr resolve(const Expr& arithmetic) const;
  /// Makes resolved arithmetic signed, and with `wide` 64 bits wide. `read` replaces temporaries.
  [[nodiscard]] Expr exact(const Expr& arithmetic, bool wide,
                           const std::function<Expr(const Expr&)>& read) const;
  /// Whether a bound or guard could overflow 32 bits.
  [[nodiscard]] bool needs_wide(const Affine& resolved) const;

  /// The value of an iname, of the kernel's index type.
  [[nodiscard]] Expr value_of(const Expr& iname) const;

  /// Stays the same for as long as all bindings do.
  [[nodiscard]] size_t changes() const { return changes_; }
  [[nodiscard]] const DType& loop_type() const { return loop_type_; }
  [[nodiscard]] const TypeScope& types() const { return types_; }

 private:
  struct Declared {
    DType type;
    bool is_nonnegative = false;
  };

  std::optional<Affine> exchange(Name name, std::optional<Affine> value);
  [[nodiscard]] bool is_replaced(const Affine& value) const;

  const Kernel& kernel_;
  const Grid& grid_;
  CallPromises promises_;
  DType loop_type_;
  NameMap<ValueRange> assigned_;
  TypeScope types_;
  NameFilter admits_;
  NameMap<Affine> values_;
  NameMap<Declared> declared_;
  size_t changes_ = 0;
};

/// The type of loop variables: 64 bits on a CPU, where that is free, and wherever a bound needs it.
[[nodiscard]] DType choose_loop_type(const Kernel& kernel, const CallPromises& promises);

}  // namespace polyloom
