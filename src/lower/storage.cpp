#include "lower/storage.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "analysis/elements.hpp"
#include "ir/evaluate.hpp"
#include "poly/integers.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

constexpr int64_t shared_storage_alignment = 128;  // That of the widest OpenCL vector.
constexpr int64_t cache_line = 64;
constexpr int64_t widest_llvm_access = 512;  // Eight interleaved vectors.
constexpr int64_t largest_stack_array = int64_t{64} * 1024;
constexpr int64_t largest_host_stack = int64_t{1024} * 1024;
constexpr int64_t largest_group_stack = int64_t{4} * 1024 * 1024;

Expr required_size(const Variable& temporary) {
  Expr size = storage_size(temporary);
  if (!size) {
    throw Error(ErrorKind::StaticValue,
                fmt::format("the size of '{}' is not known", temporary.name),
                {temporary.span, "", "declare the temporary with a shape"});
  }
  if (temporary.offset) size = size + temporary.offset;
  // C has no empty arrays, and an extent is negative where its loop is empty.
  const auto constant = evaluate(size);
  if (constant) return Expr::integer(std::max<int64_t>(*constant, 1));
  return Expr::make(ExprKind::Maximum, {size, Expr::integer(1)});
}

/// One temporary, or several that share their bytes.
struct Unit {
  std::span<const Variable* const> members;

  [[nodiscard]] const Variable& first() const { return *members[0]; }
  [[nodiscard]] Name name() const { return storage_of(first()); }
  [[nodiscard]] bool is_shared() const {
    return members.size() > 1 || !first().base_storage.empty();
  }
  [[nodiscard]] DType type() const { return is_shared() ? uint8 : storage_type(first()); }

  /// Of one copy. Where there are several, each starts aligned.
  [[nodiscard]] Expr size(bool has_copies) const {
    if (!is_shared()) return required_size(first());
    std::vector<Expr> sizes;
    for (const Variable* member : members) {
      sizes.push_back(required_size(*member) * Expr::integer(storage_type(*member).size()));
    }
    const Expr step = Expr::integer(shared_storage_alignment);
    const Expr most = sizes.size() == 1 ? sizes[0] : Expr::make(ExprKind::Maximum, sizes);
    if (!has_copies) return simplify_index(most);
    const Expr padded = most + Expr::integer(shared_storage_alignment - 1);
    return simplify_index(step * Expr::make(ExprKind::FloorDivide, {padded, step}));
  }
};

class StoragePlanner {
 public:
  StoragePlanner(const Kernel& kernel, const Grid& grid, const ScheduleNode& launch)
      : kernel_(kernel), grid_(grid), launch_(launch) {}

  void place(const Unit& unit, const Lifetime& lifetime, bool is_spilled) {
    const bool is_private = unit.first().space == AddressSpace::Private;
    const bool is_global = !is_private && unit.first().space != AddressSpace::Local;
    // ISPC interleaves the copies of a gang's lanes, on the stack and by their type.
    const bool leaves_lane_loops =
        kernel_.target.language == Target::Language::Ispc &&
        (unit.is_shared() ||
         evaluate(unit.size(false)).value_or(INT64_MAX) > largest_stack_array / unit.type().size());
    Expr count = one_;
    Expr slot = zero_;
    for (const GridAxis& axis : grid_.axes) {
      const auto opens_axis = [&](const ScheduleNode* node) {
        return node->kind == ScheduleNode::Kind::Loop && node->name == axis.variable;
      };
      const bool outlives_lane_loop =
          leaves_lane_loops ||
          (grid_.has_lane_loops && std::none_of(lifetime.begin(), lifetime.end(), opens_axis));
      const bool has_copies =
          axis.tag.is_local() ? is_private && (is_spilled || outlives_lane_loop) : is_spilled;
      if (!has_copies) continue;
      count = count * axis.size;
      slot = slot * axis.size + Expr::variable(axis.variable);
    }

    const bool has_copies = is_spilled || !count.is_integer(1);
    const bool is_scalar = !has_copies && !unit.is_shared() && is_held_by_value(unit.first());
    const Expr size = is_scalar ? one_ : unit.size(has_copies);
    Name array = unit.name();
    if (is_spilled || (unit.is_shared() && kernel_.uses_name(array))) {
      array = kernel_.fresh_name(array.str() + (is_spilled ? "_save_slot" : "_bytes"));
    }
    Storage storage{
        .name = array,
        .type = unit.type(),
        .space = is_spilled ? AddressSpace::Global : unit.first().space,
        .size = size * count,
        .alignment = unit.is_shared() ? shared_storage_alignment : unit.first().alignment};
    const ScheduleNode* home = &launch_;
    if (is_global || is_spilled) {
      pass_from_host(storage, unit);
    } else {
      if (is_scalar) {
        storage.size = {};
      } else {
        fit_to_target(storage);
        if (grid_.has_lane_loops && !runs_on_host(kernel_.target)) fit_to_pocl(storage);
      }
      if (is_private && !storage.on_heap && !leaves_lane_loops && !lifetime.empty())
        home = lifetime.back();
      plan.declared[home].push_back(storage);
    }
    plan.moves_local_to_global = plan.moves_local_to_global || (is_spilled && !is_private);

    for (const Variable* member : unit.members) {
      const DType type = storage_type(*member);
      if (unit.is_shared()) {
        plan.declared[home].push_back(
            {.name = member->name, .type = type, .space = storage.space, .alias_of = array});
        const Expr elements = Expr::make(ExprKind::FloorDivide, {size, Expr::integer(type.size())});
        plan.copies[member->name] = {member->name, Expr::integer(1), slot * elements};
      } else if (has_copies) {
        // Neighbouring lanes get neighbouring elements, for SIMD and for coalescing.
        plan.copies[member->name] = is_private ? CopyLayout{array, count, slot}
                                               : CopyLayout{array, Expr::integer(1), slot * size};
      }
    }
  }

  StoragePlan plan;

 private:
  void pass_from_host(const Storage& storage, const Unit& unit) {
    if (storage.name == unit.first().name) {
      plan.global.push_back(unit.first());
      return;
    }
    plan.global.push_back({.name = storage.name,
                           .role = Variable::Role::Temporary,
                           .type = storage.type,
                           .space = AddressSpace::Global,
                           .axes = dense_axes({storage.size})});
  }

  void fit_to_target(Storage& storage) {
    const auto elements = evaluate(storage.size);
    const int64_t bytes = elements ? *elements * storage.type.size() : INT64_MAX;
    if (runs_on_host(kernel_.target)) {
      // The lanes of ISPC's gang have their private arrays on the stack.
      const bool is_full = bytes > largest_host_stack - stack_bytes_ && bytes > cache_line &&
                           kernel_.target.language == Target::Language::C;
      storage.on_heap = bytes > largest_stack_array || is_full;
      if (!storage.on_heap) stack_bytes_ += bytes;
    }
    if (grid_.has_lane_loops && bytes >= cache_line) {
      storage.alignment = std::max(storage.alignment, cache_line);
    } else if (!runs_on_host(kernel_.target) && storage.space == AddressSpace::Local) {
      storage.alignment = std::max<int64_t>(storage.alignment, 16);  // For the widest loads.
    }
  }

  void fit_to_pocl(Storage& storage) {
    // LLVM 15 loses stores to an array that is shorter than a vector in a branch that never runs.
    const int64_t elements =
        std::max(evaluate(storage.size).value_or(0), widest_llvm_access / storage.type.size());
    storage.size = Expr::integer(elements);
    // PoCL 3.1 aborts on a constant vector of local addresses. One work-item needs no local memory.
    const int64_t bytes = elements * storage.type.size();
    if (storage.space == AddressSpace::Local && bytes <= largest_host_stack - stack_bytes_) {
      storage.space = AddressSpace::Private;
      stack_bytes_ += bytes;
    }
  }

  const Kernel& kernel_;
  const Grid& grid_;
  const ScheduleNode& launch_;
  int64_t stack_bytes_ = 0;
  Expr zero_ = Expr::integer(0);
  Expr one_ = Expr::integer(1);
};

/// OpenCL on a CPU keeps the private arrays of a whole group on one thread's stack, unchecked.
int64_t private_bytes_per_lane(const Kernel& kernel, const IterationSpaces& spaces) {
  if (kernel.target.language != Target::Language::OpenCL) return INT64_MAX;
  constexpr int64_t usual_most_lanes = 1024;
  std::map<int, int64_t> lanes;
  for (const Iname& iname : kernel.inames) {
    if (iname.tag.kind != LoopTag::Kind::Local) continue;
    const auto& range = spaces.range(iname.name);
    const bool is_constant = range && range->count.is_constant();
    int64_t& most = lanes.try_emplace(iname.tag.axis, 1).first->second;
    most = std::max(most, is_constant ? range->count.constant() : usual_most_lanes);
  }
  int64_t bytes = largest_group_stack;
  for (const auto& [axis, count] : lanes) bytes /= count;
  return std::max(bytes, largest_group_stack / 4096);
}

}  // namespace

bool is_held_by_value(const Variable& temporary) {
  const auto is_lanes = [](const Axis& axis) {
    return axis.layout.kind == AxisLayout::Kind::Vector;
  };
  return !temporary.offset && std::ranges::all_of(temporary.axes, is_lanes);
}

NameSet find_spills(const Kernel& kernel, const IterationSpaces& spaces,
                    const NameMap<Lifetime>& lifetimes) {
  std::vector<Name> spills;
  int64_t room = private_bytes_per_lane(kernel, spaces);
  const auto fits = [&](const Variable& temporary) {
    if (runs_on_host(kernel.target) || temporary.axes.empty()) return true;
    const auto elements = evaluate(storage_size(temporary));
    if (!elements || temporary.space == AddressSpace::Local) return elements.has_value();
    const int64_t unit = storage_type(temporary).size();
    if (*elements > room / unit) return false;
    room -= std::max<int64_t>(*elements, 0) * unit;
    return true;
  };
  for (const Variable& temporary : kernel.temporaries) {
    const auto found = lifetimes.find(storage_of(temporary));
    if (found == lifetimes.end() || !temporary.initializer.empty() ||
        (temporary.space != AddressSpace::Private && temporary.space != AddressSpace::Local)) {
      continue;
    }
    const bool outlives_launch = std::none_of(
        found->second.begin(), found->second.end(),
        [](const ScheduleNode* node) { return node->kind == ScheduleNode::Kind::Launch; });
    if (outlives_launch || !fits(temporary)) spills.push_back(found->first);
  }
  return NameSet(std::move(spills));
}

SharedStorage find_shared_storage(const Kernel& kernel) {
  SharedStorage shared;
  for (const Variable& temporary : kernel.temporaries) {
    if (!temporary.base_storage.empty()) shared.try_emplace(temporary.base_storage);
  }
  if (shared.empty()) return shared;
  for (const Variable& temporary : kernel.temporaries) {
    const auto found = shared.find(storage_of(temporary));
    if (found != shared.end() && temporary.initializer.empty()) found->second.push_back(&temporary);
  }
  return shared;
}

StoragePlan plan_storage(const Kernel& kernel, const SharedStorage& shared, const Grid& grid,
                         const ScheduleNode& launch, const NameMap<Lifetime>& lifetimes,
                         const NameSet& spills) {
  std::vector<std::pair<size_t, const Lifetime*>> used;  // By the place of the first member.
  used.reserve(lifetimes.size());
  for (const auto& [name, lifetime] : lifetimes) {
    const auto found = shared.find(name);
    if (found != shared.end() && found->second.empty()) continue;
    const Name first = found != shared.end() ? found->second.front()->name : name;
    used.emplace_back(kernel.temporaries.position(first), &lifetime);
  }
  std::sort(used.begin(), used.end());
  StoragePlanner planner(kernel, grid, launch);
  for (const auto& [position, lifetime] : used) {
    const Variable* first = &kernel.temporaries[position];
    if (!first->initializer.empty()) continue;
    const auto found = shared.find(storage_of(*first));
    const Unit unit{found != shared.end() ? std::span(found->second)
                                          : std::span(&std::as_const(first), 1)};
    for (const Variable* member : unit.members) {
      if (member->space == first->space) continue;
      throw Error(ErrorKind::General,
                  fmt::format("'{}' and '{}' share storage, but not an address space", first->name,
                              member->name));
    }
    planner.place(unit, *lifetime, spills.contains(unit.name()));
  }
  return std::move(planner.plan);
}

int64_t make_large_storage_dynamic(const Kernel& kernel, std::vector<Storage>& declared) {
  // In SYCL only the launch can ask for local memory.
  const int64_t most_static_bytes =
      kernel.target.language == Target::Language::Sycl ? 0 : 48 * 1024;
  const auto is_local = [](const Storage& part) { return part.space == AddressSpace::Local; };
  if (std::ranges::none_of(declared, is_local)) return 0;
  std::vector<Storage> parts = declared;
  const Name whole = kernel.fresh_name("local_memory");
  int64_t bytes = 0;
  int64_t padded = 0;  // The compiler chooses the order of static arrays.
  int64_t alignment = shared_storage_alignment;
  for (Storage& part : parts) {
    if (part.space != AddressSpace::Local || !part.alias_of.empty()) continue;
    const int64_t step = std::max<int64_t>(part.alignment, 16);
    const int64_t size = (part.size ? evaluate(part.size).value_or(0) : 1) * part.type.size();
    padded += poly::divide_up(size, step) * step;
    if (!part.size && most_static_bytes > 0) continue;
    alignment = std::max(alignment, step);
    part.alias_of = whole;
    part.offset = poly::divide_up(bytes, step) * step;
    bytes = part.offset + size;
  }
  if (std::max(padded, bytes) <= most_static_bytes) return 0;
  declared = std::move(parts);
  declared.insert(declared.begin(), {.name = whole,
                                     .type = uint8,
                                     .space = AddressSpace::Local,
                                     .size = Expr::integer(bytes, int64),
                                     .alignment = alignment,
                                     .is_dynamic = true});
  return bytes;
}

std::vector<Storage> constant_tables(const Kernel& kernel) {
  std::vector<Storage> tables;
  for (const Variable& temporary : kernel.temporaries) {
    if (temporary.initializer.empty()) continue;
    const auto size = evaluate(storage_size(temporary));
    if (!temporary.read_only || !size || storage_type(temporary) != temporary.type) {
      throw Error(ErrorKind::Unsupported,
                  fmt::format("'{}' has an initializer, so it must be read_only, with a constant "
                              "shape and no vector axis",
                              temporary.name));
    }
    const std::vector<Expr> strides = strides_of(temporary);
    std::vector<Expr> values(static_cast<size_t>(*size), temporary.initializer[0]);
    for (size_t i = 0; i < temporary.initializer.size(); ++i) {
      auto rest = static_cast<int64_t>(i);
      int64_t offset = 0;
      for (size_t axis = strides.size(); axis-- > 0;) {
        const int64_t extent = evaluate(temporary.axes[axis].extent).value_or(1);
        offset += rest % extent * evaluate(strides[axis]).value_or(0);
        rest /= extent;
      }
      values.at(static_cast<size_t>(offset)) = temporary.initializer[i];
    }
    tables.push_back({.name = temporary.name,
                      .type = temporary.type,
                      .space = AddressSpace::Constant,
                      .size = temporary.axes.empty() ? Expr() : Expr::integer(*size),
                      .alignment = temporary.alignment,
                      .initializer = std::move(values)});
  }
  return tables;
}

}  // namespace polyloom
