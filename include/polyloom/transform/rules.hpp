#pragma once

#include <string>
#include <vector>

#include "polyloom/match.hpp"

namespace polyloom {

/// Makes `pattern` a rule, and invokes it wherever an expression has that form.
///
///     y[i] = 2*x[i]**2 + 3*x[i]**2    ->    f(c) := c*x[i]**2
///                                           y[i] = f(2) + f(3)
///
/// Each of `parameters` matches anything. A `*` in the place of an operand matches anything too,
/// but must be the same everywhere. Terms and factors match in any order, if they are known to have
/// one type. Throws if nothing matches.
[[nodiscard]] Kernel extract_subst(const Kernel& kernel, Name rule, std::string_view pattern,
                                   const std::vector<Name>& parameters = {},
                                   const Match& within = {});

struct AssignmentToRuleOptions {
  std::vector<Name> extra_arguments = {};  ///< Inames that become parameters too.
  StackMatch within = {};
  bool force_retain_argument = false;
};

/// Computes a variable where it is read, in place of storing it.
///
///     t[j] = 2*x[j]                t_subst(j) := 2*x[j]
///     y[i] = t[i] + t[i+1]   ->    y[i] = t_subst(i) + t_subst(i+1)
///
/// The assignment and the variable go once nothing reads them. Throws if a read may get its value
/// from elsewhere, or if what the assignment reads may have changed by then.
[[nodiscard]] Kernel assignment_to_subst(const Kernel& kernel, Name variable,
                                         const AssignmentToRuleOptions& options = {});

/// Replaces the selected uses of rules by their bodies, and drops the rules that are left unused.
[[nodiscard]] Kernel expand_subst(const Kernel& kernel, const StackMatch& within = {});

/// Makes the operand of each reduction over exactly `inames` a rule, for `precompute`.
///
///     sum(j, a[j]**2)    ->    red_j_arg(j) := a[j]**2
///                              sum(j, red_j_arg(j))
[[nodiscard]] Kernel reduction_arg_to_subst_rule(const Kernel& kernel,
                                                 const std::vector<Name>& inames,
                                                 const Match& within = {}, Name rule = {});

[[nodiscard]] std::vector<Rule> find_rules_matching(const Program& program,
                                                    const std::string& glob);
/// Throws unless there is exactly one.
[[nodiscard]] Rule find_one_rule_matching(const Program& program, const std::string& glob);

}  // namespace polyloom
