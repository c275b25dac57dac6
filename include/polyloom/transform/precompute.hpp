#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

struct PrecomputeOptions {
  StackMatch within = {};
  /// Parameters of the rule and swept inames, slowest axis first. By default, the swept inames
  /// that the rule's body names come before its parameters.
  std::vector<Name> storage_axes = {};
  Name temporary_name = {};  ///< A temporary that exists already is used again.
  /// One for each storage axis. An iname that exists already must run over all that is stored.
  std::vector<Name> precompute_inames = {};
  /// The loops around the new statement. Any other loop around a use is swept too.
  std::optional<NameSet> precompute_outer_inames = {};
  std::vector<std::pair<Name, LoopTag>> storage_axis_to_tag = {};
  LoopTag default_tag = {};  ///< For the new inames.
  DType dtype = {};
  bool fetch_bounding_box = false;  ///< Compute the box around a triangle, for example.
  /// Global memory gets a global barrier, whose id ends in "_barrier".
  AddressSpace temporary_address_space = AddressSpace::Auto;
  Name compute_insn_id = {};
};

/// Stores the values that a rule takes while the `sweep` loops run, before they start.
///
///     f(p) := exp(x[p])                  f_0[p] = exp(x[4*tile + p])     for 0 <= p < 5
///     y[4*tile + i] =              ->    y[4*tile + i] = f_0[i] + f_0[i + 1]
///       f(4*tile + i) + f(4*tile + i + 1)
///
/// `uses` holds the rule's name, or `name$tag` to pick the uses with that tag. It may instead hold
/// invocations such as `f(i, j)`: their values are stored, and the uses among those are replaced.
///
/// The new statement runs in the loops that the values depend on, and in those that have to
/// enclose them. Its own inames form a new domain. It may compute a convex superset of what is
/// used, but reads nothing outside an array. Uses that move apart, such as `f(i)` and `f(j)` with
/// neither loop swept, get a temporary each. If other statements compute the terms of a swept sum
/// in its loop, they move with the new statement to a copy of that loop.
///
/// Throws if a statement may write what the rule reads, after the new statement and before a use.
[[nodiscard]] Kernel precompute(const Kernel& kernel, const std::vector<Expr>& uses,
                                const std::vector<Name>& sweep,
                                const PrecomputeOptions& options = {});
[[nodiscard]] Kernel precompute(const Kernel& kernel, std::string_view use,
                                const std::vector<Name>& sweep,
                                const PrecomputeOptions& options = {});

struct PrefetchOptions {
  std::vector<Name> dim_arg_names = {};  ///< For the new inames, by axis of the array.
  /// For the new inames. Unset, it is `l.auto` if the array is in global memory and the kernel has
  /// a local axis that the fetch does not run within, and else sequential.
  std::optional<LoopTag> default_tag = {};
  Name rule_name = {};  ///< The statement's id, unless `prefetch_insn_id` is set.
  Name temporary_name = {};
  AddressSpace temporary_address_space = AddressSpace::Auto;
  std::vector<std::vector<Expr>> footprint_subscripts = {};  ///< As a subscript of `array` is.
  bool fetch_bounding_box = false;
  std::optional<NameSet> fetch_outer_inames = {};
  Name prefetch_insn_id = {};
  StackMatch within = {};
  /// The innermost sequential loop around the fetch. What its previous iteration fetched is moved
  /// along in the temporary, and only the rest is read from the array.
  Name stream_iname = {};
};

/// Copies what the `sweep` loops read of an array to a temporary, before they start.
///
///     y[4*tile + i] = x[4*tile + i]  ->  x_fetch[x_dim_0] = x[4*tile + x_dim_0]
///                                        y[4*tile + i] = x_fetch[i]
///
/// `array` is a name, `name$tag`, or an access such as `x[e,:]` that says what to fetch; a colon is
/// a whole axis. The statement's id is `x_fetch_rule`. Everything else is as in `precompute`.
[[nodiscard]] Kernel add_prefetch(const Kernel& kernel, const Expr& array,
                                  const std::vector<Name>& sweep = {},
                                  const PrefetchOptions& options = {});
[[nodiscard]] Kernel add_prefetch(const Kernel& kernel, std::string_view array,
                                  const std::vector<Name>& sweep = {},
                                  const PrefetchOptions& options = {});

}  // namespace polyloom
