#include <algorithm>

#include "analysis/functions.hpp"
#include "analysis/sub_groups.hpp"
#include "ir/evaluation_order.hpp"
#include "ir/transfer.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "verify/checks.hpp"

namespace polyloom {
namespace {

bool is_global(const Variable* variable) {
  return variable != nullptr &&
         (variable->role == Variable::Role::Array || variable->space == AddressSpace::Global);
}

void check_prefetch(const Kernel& kernel, const Expr& element) {
  if (is_global(kernel.find_variable(element->name))) return;
  throw Error(ErrorKind::Unsupported,
              fmt::format("'{}' is not a global array, so it cannot be prefetched", element->name),
              {element->span});
}

void check_transfer(const Kernel& kernel, const Statement& statement) {
  const auto refuse = [&](const char* need) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("statement '{}' has transfer={}, so it must {}", statement.name,
                            word_of(statement.transfer), need),
                {statement.span});
  };
  if (statement.kind != Statement::Kind::Assign || statement.targets.size() != 1 ||
      statement.atomicity != Atomicity::None) {
    refuse("be an assignment to one element, and not atomic");
  }
  const auto variable_of = [&](const Expr& expr) {
    return expr.is_access() ? kernel.find_variable(expr->name) : nullptr;
  };
  const auto is_local = [](const Variable* variable) {
    return variable != nullptr && variable->space == AddressSpace::Local;
  };
  const Variable* to = variable_of(statement.targets[0]);
  const Variable* from = variable_of(statement.value);
  if (statement.transfer == Transfer::Streaming) {
    if (!is_global(to)) refuse("store to global memory");
    return;
  }
  const bool loads = is_local(to) && is_global(from);
  if (statement.transfer == Transfer::Async && !loads) refuse("copy from global to local memory");
  if (!loads && !(is_global(to) && is_local(from))) refuse("copy between global and local memory");
  if (to->type != from->type) refuse("copy between arrays of one type");
}

/// Checks that all lanes of a sub-group reach a statement together.
class CollectiveCheck {
 public:
  CollectiveCheck(const Survey& survey, const Statement& statement)
      : survey_(survey), kernel_(survey.kernel), statement_(statement) {}

  void run(const LaneCounts& counts) {
    const int64_t lanes = counts[0].value_or(0);
    if (find_matrix_shape(statement_.value->name)) {
      if (lanes != warp_size) refuse("'l.0' must have 32 lanes");
    } else if (!forms_sub_groups(lanes)) {
      refuse("the lanes on 'l.0' must be a power of two or a multiple of 32");
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (!counts.at(axis)) refuse(fmt::format("'l.{}' must have a constant length", axis));
      if ((axis == 0 || counts.at(axis) != 1) && iname_on(statement_, axis).empty())
        refuse(fmt::format("it must be inside a loop tagged 'l.{}'", axis));
    }
    check_lanes(iname_on(statement_, 0), lanes);
    for (const Expr& predicate : statement_.predicates) {
      if (varies(free_names(predicate))) refuse("its conditions must not differ between lanes");
    }
    if (varies(survey_.spaces.bounding_temporaries(statement_.within)))
      refuse("the bounds of its loops must not differ between lanes");
  }

  /// `is_certain` tells whether `expr` is evaluated whenever the statement's value is.
  void check_calls(const Expr& expr, bool is_certain) const {
    if (!expr) return;
    if (is_collective(kernel_, expr)) {
      if (!is_certain) refuse("that must be in its value, and outside any conditional");
      if (expr->name == "shuffle" && expr->operands.size() != 2)
        refuse("it must give 'shuffle' a value and a lane");
    }
    for (size_t i = 0; i < expr->operands.size(); ++i)
      check_calls(expr[i], is_certain && (i == 0 || !is_lazy(expr)));
  }

 private:
  [[noreturn]] void refuse(const std::string& need) const {
    throw Error(
        ErrorKind::Unsupported,
        fmt::format("statement '{}' exchanges values between lanes, so {}", statement_.name, need),
        {statement_.span});
  }

  [[nodiscard]] Name iname_on(const Statement& statement, int axis) const {
    return survey_.conflicts.iname_on(statement, {LoopTag::Kind::Local, axis});
  }

  void check_lanes(Name lane, int64_t count) const {
    const auto range = survey_.spaces.range(lane);
    const Affine index = Affine(lane) - (range ? range->first : 0);
    for (const Conjunction& part : survey_.spaces.points(statement_.within)) {
      Conjunction known = {at_least(index, 0), less_than(index, count)};
      Conjunction on_lane;
      for (const Constraint& constraint : poly::operator&(part, kernel_.assumptions))
        (constraint.value.mentions(lane) ? on_lane : known).push_back(constraint);
      if (poly::implies(known, on_lane)) continue;
      refuse(fmt::format("'{}' must always run over all {} lanes", lane, count));
    }
  }

  /// Whether any of these may differ between the lanes of a row.
  bool varies(const NameSet& names) {
    return std::any_of(names.begin(), names.end(), [&](Name name) {
      if (const Iname* iname = kernel_.inames.find(name))
        return iname->tag == LoopTag{LoopTag::Kind::Local, 0};
      const Variable* temporary = kernel_.temporaries.find(name);
      if (temporary == nullptr || temporary->space != AddressSpace::Private) return false;
      if (!seen_.insert(name)) return false;
      const auto& writers = survey_.elements.writers(name);
      return !temporary->base_storage.empty() ||
             std::any_of(writers.begin(), writers.end(),
                         [&](const Statement* writer) { return stores_varying(*writer); });
    });
  }

  bool stores_varying(const Statement& writer) {
    const Name lane = iname_on(writer, 0);
    // A loop on the lanes that is as long as this statement's leaves no lane out.
    const bool has_same_lanes =
        lane == iname_on(statement_, 0) && statement_.within.includes(writer.within);
    return writer.kind == Statement::Kind::Code || (!lane.empty() && !has_same_lanes) ||
           varies(read_names(writer) | survey_.spaces.bounding_temporaries(writer.within));
  }

  const Survey& survey_;
  const Kernel& kernel_;
  const Statement& statement_;
  NameSet seen_;
};

}  // namespace

void check_hardware_operations(const Survey& survey) {
  std::optional<LaneCounts> counts;
  const Statement* checked = nullptr;
  for (const Statement* statement : survey.timeline.statements()) {
    if (statement->transfer != Transfer::Plain) check_transfer(survey.kernel, *statement);
    if (is_prefetch(*statement)) check_prefetch(survey.kernel, statement->value[0]);
    CollectiveCheck check(survey, *statement);
    for (const Expr& target : statement->targets) check.check_calls(target, false);
    for (const Expr& predicate : statement->predicates) check.check_calls(predicate, false);
    if (!has_collective(survey.kernel, *statement)) continue;
    check.check_calls(statement->value, true);
    const bool is_like_the_last = checked != nullptr && checked->within == statement->within &&
                                  checked->predicates == statement->predicates &&
                                  checked->value->name == statement->value->name;
    if (!counts) counts = lane_counts(survey.kernel, survey.spaces);
    if (!is_like_the_last) check.run(*counts);
    checked = statement;
  }
}

}  // namespace polyloom
