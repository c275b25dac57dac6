#include <bit>

#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/privatize.hpp"
#include "transform/reduction_builder.hpp"

namespace polyloom {
namespace {

using Reads = ReductionBuilder::Reads;

/// An array in which each value of a concurrent iname leaves its term for the others to see.
class Exchange {
 public:
  Exchange(ReductionBuilder& builder, const Expr& reduction, const std::vector<DType>& types,
           Name iname, const Place& place)
      : builder_(builder),
        reduction_(reduction),
        types_(types),
        iname_(iname),
        place_(place),
        tag_(builder.kernel.inames.at(iname).tag),
        range_(range_of(iname)) {
    if (tag_.kind != LoopTag::Kind::Group && !range_.count.is_constant()) refuse_extent(iname);
    const AddressSpace space = tag_.is_interleaved() ? AddressSpace::Private
                               : tag_.is_local()     ? AddressSpace::Local
                                                     : AddressSpace::Global;
    Variable shape{.name = {}, .type = types.size() == 1 ? types[0] : DType{}, .space = space};
    for (const Name outer : place.within) {
      const LoopTag& tag = builder.kernel.inames.at(outer).tag;
      if (space == AddressSpace::Global ? tag.is_concurrent()
                                        : space == AddressSpace::Local && tag.is_local()) {
        const IterationSpaces::Range range = range_of(outer);
        row_.push_back(Affine(outer) - range.first);
        append_axis(shape, range.count, {}, builder.kernel.target);
      }
    }
    append_axis(shape, range_.count, tag_, builder.kernel.target);
    arrays_ = builder.add_accumulators(reduction, "acc_" + iname.str(), types, space, shape.axes);
  }

  /// Stores the terms, and the neutral element for each value that the iname does not take.
  void fill(Computed terms) {
    const Place inside = place_.inside({iname_});
    const Affine position = Affine(iname_) - range_.first;
    Conjunction slots = builder_.spaces.context(place_.within);
    slots.push_back(at_least(position, 0));
    slots.push_back(less_than(position, range_.count));
    const Set& points = builder_.spaces.points(inside.within);
    if (points.size() != 1 || !poly::implies(slots, points[0])) {
      const Name slot = builder_.add_counter("red_" + iname_.str(), range_.count, tag_);
      terms.needs |= builder_
                         .assign(id("init"), place_.inside({slot}), at(Affine(slot)).values,
                                 builder_.late_neutral(reduction_, types_), Reads::Accumulators)
                         .needs;
    }
    writers_ =
        builder_.assign(id("transfer"), inside, at(position).values, terms, Reads::Operands).needs;
  }

  Computed reduce_as_tree() {
    int stage = 0;
    for (int64_t count = range_.count.constant(); count > 1; ++stage) {
      const auto half = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)) / 2);
      const Affine lane(
          builder_.add_counter(fmt::format("red_{}_s{}", iname_, stage), count - half, tag_));
      writers_ = builder_
                     .accumulate(fmt::format("red_{}_stage_{}", iname_, stage),
                                 place_.inside(lane.variables()), reduction_, at(lane),
                                 at(lane + half), Reads::Accumulators)
                     .needs;
      count = half;
    }
    return at(0);
  }

  Computed reduce_in_order() {
    const LoopTag tag{tag_.is_interleaved() ? LoopTag::Kind::Unroll : LoopTag::Kind::None};
    const Name slot = builder_.add_counter("red_" + iname_.str(), range_.count, tag);
    return total(place_, slot, Affine(slot));
  }

  /// Lets the lanes of `lanes` share the slots, and meet in a tree.
  Computed reduce_with_lanes(LoopTag lanes, int64_t width) {
    const Name lane = builder_.add_counter(fmt::format("red_{}_inner", iname_), width, lanes);
    const Name round = builder_.fresh_name(fmt::format("red_{}_outer", iname_));
    const Affine slot = Affine(round, width) + Affine(lane);
    builder_.kernel.add_domain(
        {{}, {round}, {at_least(Affine(round), 0), less_than(slot, range_.count)}});
    return reduce_concurrently(builder_, reduction_, types_, lane, place_,
                               total(place_.inside({lane}), round, slot));
  }

  Computed scan() {
    const int64_t count = range_.count.constant();
    for (int64_t distance = 1, stage = 0; distance < count; distance *= 2, ++stage) {
      const Name name = builder_.fresh_name(fmt::format("{}__scan_s{}", iname_, stage));
      const Affine lane(name);
      builder_.kernel.add_domain({{}, {name}, {at_least(lane, 0), less_than(lane, count)}});
      builder_.kernel.inames.edit(name, [&](Iname& iname) { iname.tag = tag_; });
      Place place = place_.inside({name});
      place.predicates.push_back(to_expr(at_least(lane, distance)));
      const Computed earlier = builder_.assign(id("read"), place, scalars("earlier"),
                                               at(lane - distance), Reads::Accumulators);
      writers_ = builder_
                     .accumulate(id("stage"), place, reduction_, earlier, at(lane),
                                 Reads::Accumulators, true)
                     .needs;
    }
    return at(Affine(iname_) - range_.first);
  }

 private:
  [[nodiscard]] std::string id(std::string_view step) const {
    return builder_.id_for({iname_}, step);
  }

  [[nodiscard]] Computed at(const Affine& slot) const {
    std::vector<Affine> index = row_;
    index.push_back(slot);
    return {elements_of(arrays_, index), writers_};
  }

  std::vector<Expr> scalars(const std::string& base) {
    return elements_of(builder_.add_accumulators(reduction_, base, types_, AddressSpace::Private),
                       {});
  }

  Computed total(const Place& place, Name loop, const Affine& slot) {
    const Computed start =
        builder_.assign(id("total_init"), place, scalars("total_" + iname_.str()),
                        {builder_.neutral(reduction_, types_), writers_}, Reads::Accumulators);
    return builder_.accumulate(id("total"), place.inside({loop}), reduction_, start, at(slot),
                               Reads::Accumulators);
  }

  [[nodiscard]] IterationSpaces::Range range_of(Name iname) const {
    const auto range = builder_.spaces.range(iname);
    if (!range) refuse_extent(iname);
    return *range;
  }

  [[noreturn]] void refuse_extent(Name iname) const {
    throw Error(ErrorKind::StaticValue,
                fmt::format("a reduction across '{}' needs a constant bound on its length", iname),
                {reduction_->span, "", "split the loop, and tag its inner part"});
  }

  ReductionBuilder& builder_;
  const Expr& reduction_;
  const std::vector<DType>& types_;
  Name iname_;
  const Place& place_;
  LoopTag tag_;
  IterationSpaces::Range range_;
  std::vector<Affine> row_;  ///< Tells apart the reductions that share the memory at one time.
  std::vector<Name> arrays_;
  NameSet writers_;
};

/// The constant length of the kernel's first lane axis, if the place leaves those lanes idle.
int64_t idle_lanes(const ReductionBuilder& builder, const Place& place) {
  for (const Iname& iname : builder.kernel.inames) {
    if (iname.tag.is_local() && place.within.contains(iname.name)) return 1;
  }
  for (const Iname& iname : builder.kernel.inames) {
    if (iname.tag != LoopTag{LoopTag::Kind::Local, 0}) continue;
    const auto range = builder.spaces.range(iname.name);
    if (range && range->count.is_constant()) return range->count.constant();
  }
  return 1;
}

}  // namespace

Computed reduce_concurrently(ReductionBuilder& builder, const Expr& reduction,
                             const std::vector<DType>& types, Name iname, const Place& place,
                             const Computed& terms) {
  if (auto result = reduce_by_shuffles(builder, reduction, types, iname, place, terms))
    return *std::move(result);
  const LoopTag tag = builder.kernel.inames.at(iname).tag;
  Exchange exchange(builder, reduction, types, iname, place);
  exchange.fill(terms);
  if (tag.is_interleaved() || !ReductionOperation(reduction).commutes())
    return exchange.reduce_in_order();
  if (tag.is_local()) return exchange.reduce_as_tree();
  const int64_t lanes = idle_lanes(builder, place);
  return lanes > 1 ? exchange.reduce_with_lanes({LoopTag::Kind::Local, 0}, lanes)
                   : exchange.reduce_in_order();
}

Computed scan_across_lanes(ReductionBuilder& builder, const Expr& reduction,
                           const std::vector<DType>& types, Name iname, const Place& place,
                           const Computed& terms) {
  Exchange exchange(builder, reduction, types, iname, place);
  exchange.fill(terms);
  return exchange.scan();
}

}  // namespace polyloom
