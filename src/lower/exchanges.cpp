#include "lower/exchanges.hpp"

#include <algorithm>

#include "analysis/sub_groups.hpp"
#include "analysis/types.hpp"
#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

using ScheduleNodes = std::vector<ScheduleNode>;

class Exchanges {
 public:
  Exchanges(const Kernel& original, Kernel& kernel)
      : original_(original),
        kernel_(kernel),
        spaces_(original),
        counts_(lane_counts(original, spaces_)),
        width_(std::min(counts_[0].value_or(1), warp_size)) {}

  void expand(ScheduleNodes& nodes) {
    ScheduleNodes result;
    for (ScheduleNode& node : nodes) {
      expand(node.body);
      const Statement* found =
          node.kind == ScheduleNode::Kind::Run ? &original_.statements.at(node.name) : nullptr;
      if (found == nullptr || !has_collective(original_, *found)) {
        result.push_back(std::move(node));
        continue;
      }
      Statement statement = *found;
      statement.value = rewrite(statement.value, [&](const Expr& call) {
        if (!is_collective(original_, call)) return call;
        const auto shape = find_matrix_shape(call->name);
        if (shape ? kernel_.target.language == Target::Language::Cuda
                  : has_sub_groups(kernel_.target))
          return shape ? call : call.with_operands({call[0], call[1], Expr::integer(width_)});
        return shape ? multiply(*found, call, *shape, result) : shuffle(*found, call, result);
      });
      kernel_.statements.put(std::move(statement));
      result.push_back(std::move(node));
      if (!used_.empty()) result.push_back({ScheduleNode::Kind::Barrier, found->name});
      used_.clear();
    }
    nodes = std::move(result);
  }

 private:
  /// Values that each lane has put in local memory.
  struct Posted {
    Name array = {};
    Affine row = {};   ///< Where those of this lane's row start.
    Affine lane = {};  ///< Its index on `l.0`.
    int64_t per_lane = 0;

    [[nodiscard]] Expr at(const Expr& other_lane, int slot) const {
      return Expr::subscript(array, {to_expr(row + slot) + Expr::integer(per_lane) * other_lane});
    }
  };

  /// All statements share one array per type, since a barrier follows each.
  Name reserve(const DType& type, int64_t size) {
    const auto [entry, is_new] = arrays_.try_emplace(to_string(type));
    if (is_new) entry->second = kernel_.fresh_name("exchanged_" + to_string(type));
    const Variable* known = kernel_.temporaries.find(entry->second);
    if (known == nullptr || evaluate(known->axes[0].extent) < size) {
      kernel_.put_variable({.name = entry->second,
                            .role = Variable::Role::Temporary,
                            .type = type,
                            .space = AddressSpace::Local,
                            .axes = dense_axes({Expr::integer(size)})});
    }
    return entry->second;
  }

  Posted post(const Statement& user, const std::vector<Expr>& values, const DType& type,
              ScheduleNodes& out) {
    int64_t& used = used_[to_string(type)];
    Posted posted{.row = used, .per_lane = static_cast<int64_t>(values.size())};
    int64_t size = posted.per_lane * counts_[0].value_or(1);
    for (const Name iname : user.within) {
      const LoopTag tag = original_.inames.at(iname).tag;
      if (!tag.is_local() && !tag.is_interleaved()) continue;
      const auto range = spaces_.range(iname);
      if (!range || !range->count.is_constant()) {
        throw Error(ErrorKind::StaticValue,
                    fmt::format("statement '{}' exchanges values between lanes, so '{}' must have "
                                "a constant length",
                                user.name, iname),
                    {user.span});
      }
      const Affine index = Affine(iname) - range->first;
      if (tag.is_local() && tag.axis == 0) {
        posted.lane = index;
      } else {
        posted.row += index * size;
        size *= std::max<int64_t>(range->count.constant(), 1);
      }
    }
    used += size;
    posted.array = reserve(type, used);
    for (int slot = 0; slot < posted.per_lane; ++slot) {
      const Name id = kernel_.fresh_statement_id(user.name.str() + "_post");
      kernel_.statements.put({.name = id,
                              .targets = {posted.at(to_expr(posted.lane), slot)},
                              .value = values[slot],
                              .within = user.within,
                              .predicates = user.predicates});
      out.push_back({ScheduleNode::Kind::Run, id});
    }
    out.push_back({ScheduleNode::Kind::Barrier, user.name});
    return posted;
  }

  Expr shuffle(const Statement& user, const Expr& call, ScheduleNodes& out) {
    const Posted posted = post(user, {call[0]}, TypeScope(kernel_).annotate(call)->type, out);
    const Expr source =
        Expr::make(ExprKind::BitAnd, {Expr::cast(int32, call[1]), Expr::integer(width_ - 1)});
    if (counts_[0] == width_) return posted.at(source, 0);
    return posted.at(to_expr(floor_div(posted.lane, width_) * width_) + source, 0);
  }

  Expr multiply(const Statement& user, const Expr& call, const MatrixShape& shape,
                ScheduleNodes& out) {
    const int factors = shape.of_a() + shape.of_b();
    const std::vector<Expr>& operands = call->operands;
    const Posted posted = post(user, {operands.begin(), operands.begin() + factors}, float64, out);
    std::vector<Expr> results;
    for (int i = 0; i < shape.of_c(); ++i) {
      const Affine column = modulo(posted.lane, 4) * 2 + i % 2;
      std::vector<Expr> terms = {Expr::cast(float64, call[factors + i])};
      for (int k = 0; k < shape.depth; ++k) {
        const Expr a = posted.at(to_expr(floor_div(posted.lane, 4) * 4 + k % 4),
                                 i / 2 + k / 4 * (shape.rows / 8));
        terms.push_back(a * posted.at(to_expr(column * 4 + k % 4), shape.of_a() + k / 4));
      }
      results.push_back(Expr::make(ExprKind::Sum, std::move(terms)));
    }
    return call.with_name("make_tuple").with_operands(std::move(results));
  }

  const Kernel& original_;
  Kernel& kernel_;
  IterationSpaces spaces_;
  LaneCounts counts_;
  int64_t width_;
  NameMap<Name> arrays_;   ///< By the name of their type.
  NameMap<int64_t> used_;  ///< Of each, by the present statement.
};

}  // namespace

Schedule with_exchanges(Schedule schedule) {
  const Kernel original = schedule.kernel;
  const auto exchanges = [&](const Statement& each) { return has_collective(original, each); };
  if (std::any_of(original.statements.begin(), original.statements.end(), exchanges))
    Exchanges(original, schedule.kernel).expand(schedule.nodes);
  return schedule;
}

}  // namespace polyloom
