#include <algorithm>
#include <map>

#include "count/formula.hpp"
#include "count/strides.hpp"
#include "poly/sets.hpp"
#include "poly/unions.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace counting {
namespace {

/// Index by index, lower bounds first.
void sort_for_reading(Conjunction& constraints, const std::vector<Name>& indices) {
  const auto rank = [&](const Constraint& constraint) {
    const auto last = std::find_if(indices.rbegin(), indices.rend(),
                                   [&](Name index) { return constraint.value.mentions(index); });
    return std::pair(indices.rend() - last,
                     last != indices.rend() && constraint.value.coefficient(*last) < 0);
  };
  std::stable_sort(constraints.begin(), constraints.end(),
                   [&](const Constraint& a, const Constraint& b) { return rank(a) < rank(b); });
}

/// Gathers the footprints of one array, all over the same indices.
class ArrayFootprints {
 public:
  ArrayFootprints(const Census& census, const Site& first) : census_(census), first_(first) {}

  void add(const Work& work, const Work::Transfer& transfer, const Site& site) {
    const auto [place, is_new] = parts_.try_emplace(transfer.direction);
    Part& part = place->second;
    if (is_new) part.footprint = empty_footprint(transfer.direction);
    if (part.footprint.uncountable) return;
    const Guard& guard = work.guards[transfer.guard];
    const std::optional<Set> image = image_of(site, guard, part.footprint.indices);
    if (!image) {
      part.footprint.uncountable = transfer.access;
      return;
    }
    Set& elements =
        guard.is_certain && transfer.type == site.variable->type ? part.certain : part.doubtful;
    for (const Conjunction& each : *image) {
      if (std::find(elements.begin(), elements.end(), each) == elements.end())
        elements.push_back(each);
    }
  }

  void finish(std::vector<AccessFootprint>& footprints) {
    for (auto& [direction, part] : parts_) {
      AccessFootprint& footprint = part.footprint;
      if (!footprint.uncountable) {
        footprint.is_exact = poly::is_subset(part.doubtful, part.certain);
        part.certain.insert(part.certain.end(), part.doubtful.begin(), part.doubtful.end());
        for (const Conjunction& each : poly::coalesce(part.certain)) {
          Conjunction simple = poly::gist(each, footprint.assumptions);
          if (simple == poly::nowhere()) continue;
          sort_for_reading(simple, footprint.indices);
          footprint.elements.push_back(std::move(simple));
        }
        footprint.data_symbols = census_.temporaries_in(footprint.elements);
      }
      footprints.push_back(std::move(footprint));
    }
  }

 private:
  struct Part {
    AccessFootprint footprint;
    Set certain;
    Set doubtful;
  };

  [[nodiscard]] AccessFootprint empty_footprint(AccessDirection direction) const {
    const Variable& variable = *first_.variable;
    AccessFootprint footprint{variable.name, direction, variable.type};
    footprint.assumptions = census_.kernel().assumptions;
    for (size_t axis = 0; axis < first_.subscripts.size(); ++axis) {
      const std::vector<Affine>& radices = first_.subscripts[axis].radices;
      const bool is_whole_axis =
          radices.empty() && !first_.expr.is(ExprKind::Linear) && axis < variable.axes.size();
      footprint.extents.push_back(is_whole_axis ? variable.axes[axis].extent : Expr());
      for (auto radix = radices.rbegin(); radix != radices.rend(); ++radix) {
        footprint.extents.push_back(to_expr(*radix));
      }
    }
    for (size_t index = 0; index < footprint.extents.size(); ++index) {
      footprint.indices.push_back(census_.kernel().fresh_name(fmt::format("i{}", index)));
    }
    return footprint;
  }

  /// Whether `temporary` may have several values in one run of the kernel.
  [[nodiscard]] bool changes(Name temporary) const {
    const std::vector<const Statement*>& writers = census_.elements().writers(temporary);
    return writers.size() != 1 || !writers.front()->within.empty();
  }

  [[nodiscard]] std::optional<Set> image_of(const Site& site, const Guard& guard,
                                            const std::vector<Name>& indices) const {
    if (!site.opaque_terms.empty() || !are_comparable(first_, site)) return std::nullopt;
    Conjunction graph;
    for (size_t axis = 0; axis < site.subscripts.size(); ++axis) {
      const auto& [digits, radices] = site.subscripts[axis];
      if (radices != first_.subscripts[axis].radices) return std::nullopt;
      for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
        graph.push_back(equal_to(Affine(indices[graph.size()]), *digit));
      }
    }
    const Set pairs = poly::intersect(census_.points(*site.statement, guard), {graph});
    Set image = poly::project_union(pairs, site.inames);
    // Shifted copies only join up where they are not empty, so each states when that is.
    for (Conjunction& part : image)
      part = poly::operator&(part, poly::shadow(part, NameSet(indices)));
    const NameSet symbols = census_.temporaries_in(image);
    const bool is_fixed =
        std::none_of(symbols.begin(), symbols.end(), [&](Name name) { return changes(name); });
    return is_fixed ? std::optional(std::move(image)) : std::nullopt;
  }

  const Census& census_;
  Site first_;
  std::map<AccessDirection, Part> parts_;
};

}  // namespace

std::vector<AccessFootprint> footprints_of(const Census& census, bool includes_local) {
  std::map<Name, ArrayFootprints> arrays;
  for (const Work& work : census.work()) {
    for (const Work::Transfer& transfer : work.transfers) {
      if (transfer.space() == AddressSpace::Local && !includes_local) continue;
      const Site site = site_of(census, work, transfer);
      arrays.try_emplace(site.variable->name, census, site).first->second.add(work, transfer, site);
    }
  }
  std::vector<AccessFootprint> footprints;
  for (auto& [name, array] : arrays) array.finish(footprints);
  return footprints;
}

}  // namespace counting

void AccessFootprint::require_known() const {
  if (!uncountable) return;
  throw Error(ErrorKind::NotAffine,
              fmt::format("the footprint of '{}' is unknown: the elements of {} depend on data or "
                          "are not affine",
                          variable, to_string(uncountable)),
              {.span = uncountable->span});
}

Count AccessFootprint::count() const {
  require_known();
  const Count all = counting::with_data_symbols(
      count_points(elements, NameSet(indices), assumptions), data_symbols);
  return is_exact ? all : counting::at_most(all);
}

AccessFootprint AccessFootprint::without_strides() const {
  require_known();
  AccessFootprint filled = *this;
  for (Conjunction& part : filled.elements) part = poly::remove_floors(part);
  return filled;
}

std::string to_string(const AccessFootprint& footprint) {
  if (footprint.uncountable) return "unknown";
  NameSet names;
  for (const Conjunction& part : footprint.elements) names |= poly::variables_of(part);
  return fmt::format("{}{}{{ [{}] : {} }}", footprint.is_exact ? "" : "at most ",
                     counting::parameter_prefix(names - NameSet(footprint.indices)),
                     join(footprint.indices, ", "), to_string(footprint.elements));
}

std::vector<AccessFootprint> gather_footprints(const Program& program, Name entrypoint) {
  return footprints_of(counting::Census(program, {.entrypoint = entrypoint}), true);
}

}  // namespace polyloom
