#include <algorithm>
#include <bit>

#include "ir/walk.hpp"
#include "support/text.hpp"
#include "transform/reduction_builder.hpp"

namespace polyloom {
namespace {

constexpr LoopTag first_lane_axis{LoopTag::Kind::Local, 0};

/// Whether all lanes of each row reach `place` together.
bool is_reached_by_whole_rows(ReductionBuilder& builder, const Place& place) {
  const Kernel& kernel = builder.kernel;
  for (const int axis : {0, 1, 2}) {
    const std::optional<int64_t> count = builder.lanes().at(axis);
    const bool has_axis = std::any_of(place.within.begin(), place.within.end(), [&](Name iname) {
      return kernel.inames.at(iname).tag == LoopTag{LoopTag::Kind::Local, axis};
    });
    if (!count || (axis == 0 ? has_axis : count != 1 && !has_axis)) return false;
  }
  const auto is_temporary = [&](const Expr& node) {
    return node.is_access() && kernel.temporaries.contains(node->name);
  };
  return builder.spaces.bounding_temporaries(place.within).empty() &&
         std::none_of(place.predicates.begin(), place.predicates.end(),
                      [&](const Expr& predicate) { return any_node(predicate, is_temporary); });
}

/// Each lane holds a partial result, which it combines with those of ever nearer lanes.
class Butterfly {
 public:
  Butterfly(ReductionBuilder& builder, const Expr& reduction, const std::vector<DType>& types,
            Name iname, const Place& place, int64_t lanes)
      : builder_(builder),
        reduction_(reduction),
        types_(types),
        iname_(iname),
        place_(place),
        lanes_(lanes),
        lane_(builder.add_counter("red_" + iname.str(), lanes, first_lane_axis)),
        in_lanes_(place.inside({lane_})),
        neutral_(builder.neutral(reduction, types)),
        part_{scalars("acc_")} {}

  Computed run(Computed terms) && {
    terms.needs |=
        assign("init", in_lanes_, part_.values, builder_.late_neutral(reduction_, types_)).needs;
    part_ = builder_.assign(id("transfer"), place_.inside({iname_}), part_.values, terms,
                            ReductionBuilder::Reads::Operands);
    combine_among(std::min(lanes_, warp_size));
    if (lanes_ > warp_size) combine_among(gather_warps());
    return part_;
  }

 private:
  [[nodiscard]] std::string id(std::string_view step) const {
    return builder_.id_for({iname_}, step);
  }

  std::vector<Expr> scalars(const std::string& prefix) {
    return elements_of(
        builder_.add_temporaries(prefix + iname_.str(), types_, AddressSpace::Private), {});
  }

  Computed assign(std::string_view step, const Place& place, const std::vector<Expr>& targets,
                  const Computed& source) {
    return builder_.assign(id(step), place, targets, source, ReductionBuilder::Reads::Accumulators);
  }

  void combine_among(int64_t count) {
    const std::vector<Expr> other = scalars("other_");
    for (int64_t distance = count / 2; distance > 0; distance /= 2) {
      const Expr partner =
          Expr::make(ExprKind::BitXor, {Expr::variable(lane_), Expr::integer(distance)});
      Computed shuffled = part_;
      for (Expr& value : shuffled.values) value = Expr::call("shuffle", {value, partner});
      part_ = builder_.accumulate(id("stage"), in_lanes_, reduction_, part_,
                                  assign("shuffle", in_lanes_, other, shuffled),
                                  ReductionBuilder::Reads::Accumulators);
    }
  }

  /// Hands the result of each warp to all warps. Returns how many neighbouring lanes share them.
  int64_t gather_warps() {
    const int64_t warps = lanes_ / warp_size;
    std::vector<Expr> extents;
    std::vector<Affine> index;
    for (const Name outer : place_.within) {
      if (!builder_.kernel.inames.at(outer).tag.is_local()) continue;
      const auto range = builder_.spaces.range(outer).value_or(IterationSpaces::Range{});
      extents.push_back(to_expr(range.count));
      index.push_back(Affine(outer) - range.first);
    }
    extents.push_back(Expr::integer(warps));
    const std::vector<Name> arrays = builder_.add_temporaries(
        "warps_" + iname_.str(), types_, AddressSpace::Local, dense_axes(extents));

    const Affine lane(lane_);
    Place leaders = in_lanes_;
    leaders.predicates.push_back(to_expr(equal_to(modulo(lane, warp_size), 0)));
    index.push_back(floor_div(lane, warp_size));
    Computed posted = assign("post", leaders, elements_of(arrays, index), part_);

    const auto count = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(warps)));
    index.back() = modulo(lane, count);
    posted.values = elements_of(arrays, index);
    for (size_t i = 0; i < types_.size() && count != warps; ++i) {
      posted.values[i] =
          Expr::make(ExprKind::Conditional, {to_expr(less_than(index.back(), warps)),
                                             posted.values[i], Expr::cast(types_[i], neutral_[i])});
    }
    part_ = assign("gather", in_lanes_, part_.values, posted);
    return count;
  }

  ReductionBuilder& builder_;
  const Expr& reduction_;
  const std::vector<DType>& types_;
  Name iname_;
  const Place& place_;
  int64_t lanes_;
  Name lane_;
  Place in_lanes_;
  std::vector<Expr> neutral_;
  Computed part_;
};

}  // namespace

std::optional<Computed> reduce_by_shuffles(ReductionBuilder& builder, const Expr& reduction,
                                           const std::vector<DType>& types, Name iname,
                                           const Place& place, const Computed& terms) {
  const auto is_scalar = [](const DType& type) { return type.is_number() && !type.is_vector(); };
  if (!has_sub_groups(builder.kernel.target) ||
      builder.kernel.inames.at(iname).tag != first_lane_axis ||
      !ReductionOperation(reduction).commutes() || !builder.kernel.extensions.empty() ||
      !std::all_of(types.begin(), types.end(), is_scalar)) {
    return std::nullopt;
  }
  const int64_t lanes = builder.lanes()[0].value_or(0);
  if (lanes < 2 || lanes > warp_size * warp_size || !forms_sub_groups(lanes) ||
      !is_reached_by_whole_rows(builder, place)) {
    return std::nullopt;
  }
  // The longest row may be that of another launch, and this one's groups must not grow to it.
  const auto parts_launches = [](const Statement& statement) {
    return statement.kind == Statement::Kind::Barrier && statement.barrier_scope == Scope::Global;
  };
  const auto own = builder.spaces.range(iname);
  const auto& statements = builder.kernel.statements;
  if ((!own || own->count != lanes) &&
      std::any_of(statements.begin(), statements.end(), parts_launches)) {
    return std::nullopt;
  }
  return Butterfly(builder, reduction, types, iname, place, lanes).run(terms);
}

}  // namespace polyloom
