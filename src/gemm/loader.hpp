#pragma once

#include "gemm/builder.hpp"

namespace polyloom::gemm {

/// A matrix as the portable plan reads it: from its copy in shared memory, if it has a loader.
/// The plan's threads `t` work on the product `p` of their group, which is element `e`.
class Staged {
 public:
  Staged(const Matrix& matrix, std::optional<Loader> loader) : matrix_(matrix), loader_(loader) {}

  /// Declares the copy and adds the statement that fills it.
  void load(Builder& kernel, int64_t threads, int64_t products) const;

  /// As `Builder::element` and `Builder::entry`.
  [[nodiscard]] std::string element(const Builder& kernel, std::string row,
                                    std::string column) const;
  [[nodiscard]] std::string entry(const Builder& kernel, const Nonzero& nonzero) const;

  [[nodiscard]] int64_t shared_size() const { return loader_ ? loader_->size : 0; }

 private:
  [[nodiscard]] std::string copy_name() const { return matrix_.name.str() + "_shared"; }

  const Matrix& matrix_;
  std::optional<Loader> loader_;
};

}  // namespace polyloom::gemm
