#pragma once

#include "gemm/builder.hpp"

namespace polyloom::gemm {

/// A matrix as the portable plan reads it: from its copy in shared memory, if it has a loader.
/// The plan's threads `t` work on the product `p` of their group, which is element `e`.
class Staged {
 public:
  /// Its loops and arrays are named after `side`.
  Staged(std::string side, const Matrix& matrix, std::optional<Loader> loader)
      : side_(std::move(side)), matrix_(matrix), loader_(loader) {}

  /// Declares the copy and adds the statement that fills it.
  void load(Builder& kernel, int64_t threads, int64_t products) const;

  /// As `Builder::element`.
  [[nodiscard]] std::string element(const Builder& kernel, std::string row,
                                    std::string column) const;

  /// Declares a table of these entries of a sparse matrix: their values, or else where they are.
  void list_entries(Builder& kernel, const std::vector<Nonzero>& nonzeros) const;
  [[nodiscard]] std::string listed_entry(const Builder& kernel, std::string_view number) const;

  [[nodiscard]] int64_t shared_size() const { return loader_ ? loader_->size : 0; }

 private:
  std::string side_;
  const Matrix& matrix_;
  std::optional<Loader> loader_;
};

}  // namespace polyloom::gemm
