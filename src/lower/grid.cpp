#include "lower/grid.hpp"

#include <algorithm>
#include <map>

#include "analysis/sub_groups.hpp"
#include "ir/evaluate.hpp"
#include "lower/loop_bounds.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

struct AxisUse {
  LoopTag tag;
  std::vector<Name> inames;
  size_t statements = 0;
};

std::map<int, AxisUse> find_axis_uses(const Kernel& kernel,
                                      const std::vector<const Statement*>& statements) {
  std::map<int, AxisUse> uses;  // By depth in the nest.
  for (const Statement* statement : statements) {
    for (const Name iname : statement->within) {
      const LoopTag tag = kernel.inames.at(iname).tag;
      if (!tag.is_hardware()) continue;
      if (tag.axis > 2) {
        throw Error(ErrorKind::Unsupported,
                    fmt::format("loop '{}' is tagged '{}', but the axes are 0, 1 and 2", iname,
                                to_string(tag)),
                    {.fix = "merge two loops with join_inames"});
      }
      const int depth = (tag.is_local() ? 5 : 2) - tag.axis;
      uses[depth].tag = tag;
      std::vector<Name>& inames = uses[depth].inames;
      if (inames.empty() || inames.back() != iname) inames.push_back(iname);
      ++uses[depth].statements;
    }
  }
  for (auto& [depth, use] : uses) use.inames = NameSet(std::move(use.inames)).list();
  return uses;
}

IterationSpaces::Range hardware_range(const Kernel& kernel, const IterationSpaces& spaces,
                                      Name iname) {
  if (auto range = spaces.range(iname)) return *std::move(range);
  throw Error(ErrorKind::StaticValue,
              fmt::format("loop '{}' cannot run as '{}': its length is not known before the launch",
                          iname, to_string(kernel.inames.at(iname).tag)),
              {kernel.domain_of(iname).span, "",
               "leave it sequential, or split it and tag only the inner part"});
}

/// The highest indices of the inames on one axis, each the least of some values.
class HighestIndices {
 public:
  /// Unless another is always at least as high.
  void add(const std::vector<Affine>& last) {
    const Affine key = last.size() == 1 ? last[0] - last[0].constant() : last[0];
    const auto [first, end] = positions_.equal_range(key);
    for (auto entry = first; entry != end; ++entry) {
      std::vector<Affine>& other = all[entry->second];
      if (other == last) return;
      if (other.size() != 1 || last.size() != 1) continue;
      if (last[0].constant() > other[0].constant()) other = last;
      return;
    }
    positions_.emplace(key, all.size());
    all.push_back(last);
  }

  std::vector<std::vector<Affine>> all;

 private:
  std::unordered_multimap<Affine, size_t, MemberHash> positions_;
};

/// PoCL turns lanes into loops itself, and miscompiles some barriers when it does. Only C
/// statements and groups of unknown size are left to it.
bool suits_opencl_lane_loops(const Kernel& kernel, const Grid& grid,
                             const std::vector<const Statement*>& statements) {
  const auto is_code = [](const Statement* each) { return each->kind == Statement::Kind::Code; };
  const auto is_constant = [](const Expr& size) { return evaluate(size).has_value(); };
  return wants_lane_loops(kernel.target) && std::ranges::none_of(statements, is_code) &&
         std::ranges::all_of(grid.sizes(LoopTag::Kind::Local), is_constant);
}

}  // namespace

bool wants_lane_loops(const Target& target) {
  return target.language == Target::Language::OpenCL && target.architecture == "cpu";
}

Conjunction GridAxis::bounds() const {
  Conjunction constraints{at_least(Affine(variable), 0)};
  for (const Affine& value : last) constraints.push_back(at_most(Affine(variable), value));
  return constraints;
}

const GridAxis* Grid::axis_of(Name variable) const {
  const auto found = std::find_if(axes.begin(), axes.end(),
                                  [&](const GridAxis& axis) { return axis.variable == variable; });
  return found == axes.end() ? nullptr : &*found;
}

std::array<Expr, 3> Grid::sizes(LoopTag::Kind kind) const {
  std::array<Expr, 3> result;
  result.fill(Expr::integer(1));
  for (const GridAxis& axis : axes) {
    if (axis.tag.kind == kind) result.at(axis.tag.axis) = axis.size;
  }
  return result;
}

Grid make_grid(const Kernel& kernel, const IterationSpaces& spaces,
               const std::vector<const Statement*>& statements) {
  Grid grid;
  for (const auto& [depth, use] : find_axis_uses(kernel, statements)) {
    const char* noun = use.tag.is_local() ? "lane" : "group";
    GridAxis axis{use.tag, *use.inames.begin(), {}, {}};
    if (use.inames.size() > 1 || hardware_range(kernel, spaces, axis.variable).first != 0) {
      axis.variable = kernel.fresh_name(fmt::format("{}_{}", noun, use.tag.axis));
    }
    HighestIndices highest;
    const std::vector<std::vector<Affine>>& candidates = highest.all;
    for (const Name iname : use.inames) {
      IterationSpaces::Range range = hardware_range(kernel, spaces, iname);
      if (iname != axis.variable) grid.values[iname] = Affine(axis.variable) + range.first;
      for (Affine& value : range.last) value -= range.first;
      const bool is_fixed = use.tag.is_local() && range.count.is_constant();
      highest.add(is_fixed ? std::vector{range.count - 1} : range.last);
    }
    // A statement without this axis runs even if the loops on it are empty.
    if (use.statements < statements.size()) highest.add({0});

    std::vector<Expr> sizes;
    for (std::vector<Affine> limits : candidates) {
      for (Affine& limit : limits) limit += 1;
      sizes.push_back(extreme_of(ExprKind::Minimum, limits));
    }
    axis.size = sizes.size() == 1 ? sizes[0] : Expr::make(ExprKind::Maximum, std::move(sizes));
    axis.last = candidates[0];
    if (candidates.size() > 1) {
      const Name symbol = kernel.fresh_name(fmt::format("{}s_{}", noun, use.tag.axis));
      grid.symbols[symbol] = axis.size;
      axis.last = {Affine(symbol) - 1};
    }
    grid.axes.push_back(std::move(axis));
  }
  grid.has_warps =
      has_sub_groups(kernel.target) && grid.sizes(LoopTag::Kind::Local)[0].is_integer(warp_size);
  grid.has_lane_loops =
      runs_on_host(kernel.target) || suits_opencl_lane_loops(kernel, grid, statements);
  return grid;
}

}  // namespace polyloom
