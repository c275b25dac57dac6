#pragma once

#include <vector>

#include "analysis/iteration.hpp"
#include "polyloom/count.hpp"

namespace polyloom::counting {

/// Which executions of a statement evaluate some part of it.
struct Guard {
  Set condition = {{}};
  bool is_certain = true;  ///< False if data decides too, so that `condition` may be too wide.
  friend bool operator==(const Guard&, const Guard&) = default;
};

/// What one execution of a statement does.
struct Work {
  struct Arithmetic {
    DType type;
    Name name;
    int64_t times = 1;
    bool is_in_subscript = false;
    size_t guard = 0;
  };
  /// An access to global or local memory.
  struct Transfer {
    Expr access;
    const Variable* variable = nullptr;
    DType type;  ///< That of the member, if only one is accessed.
    AccessDirection direction = AccessDirection::Load;
    size_t guard = 0;

    [[nodiscard]] AddressSpace space() const {
      return variable->space == AddressSpace::Local ? AddressSpace::Local : AddressSpace::Global;
    }
  };

  const Statement* statement = nullptr;
  std::vector<Guard> guards = {Guard{}};
  std::vector<Arithmetic> arithmetic = {};
  std::vector<Transfer> transfers = {};
};

/// For an assignment of a preprocessed kernel.
[[nodiscard]] Work work_of(const Kernel& kernel, const IterationSpaces& spaces,
                           const Statement& statement);

}  // namespace polyloom::counting
