#pragma once

#include <string>

#include "verify/survey.hpp"

namespace polyloom {

/// One point of a set of executions, described in the names of the untransformed kernel.
class Witness {
 public:
  Witness(const Survey& survey, const Case& found);

  [[nodiscard]] bool is_exact() const { return is_exact_; }
  [[nodiscard]] int64_t value(const Affine& quantity) const;

  /// "with n = 3, iteration i = 2 reads s[1]"
  [[nodiscard]] std::string describe(const Instance& instance) const;
  /// The same, then ", which iteration i = 1 writes".
  [[nodiscard]] std::string describe(const Instance& instance, const Instance& other) const;

  /// A concurrent iname of `a` that tells the two apart; empty if there is none.
  [[nodiscard]] Name concurrent_iname(const Instance& a, const Instance& b) const;

 private:
  [[nodiscard]] std::string parameters() const;
  [[nodiscard]] std::string iteration(const Instance& instance, bool with_id) const;
  [[nodiscard]] std::string element(const Instance& instance) const;
  [[nodiscard]] std::string verb(const Instance& instance) const;

  const Survey& survey_;
  bool is_exact_;
  NameSet names_;
  NameMap<Affine> values_;
};

[[nodiscard]] Span span_of(const Site& site);

/// The error for two executions that the concurrent loop `iname` leaves in the wrong order or none.
[[nodiscard]] Error parallel_loop_error(const Survey& survey, const Witness& witness, Name iname,
                                        const Instance& a, const Instance& b);

}  // namespace polyloom
