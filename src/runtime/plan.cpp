#include "runtime/plan.hpp"

#include <algorithm>
#include <unordered_set>

#include "support/text.hpp"

namespace polyloom::runtime {
namespace {

class PlanBuilder {
 public:
  PlanBuilder(Plan& plan, const Signature& signature)
      : plan_(plan), kernel_(plan.code.kernel), signature_(signature) {}

  void build() {
    const NameMap<SizeLimits> sizes = size_limits(kernel_);
    for (const Variable& variable : kernel_.arguments) {
      const size_t cell = add_cell(variable.name);
      if (variable.role != Variable::Role::Value) continue;
      if (variable.type.is_integer() || variable.type.is_bool()) integers_[variable.name] = cell;
      plan_.values.push_back({variable.name, variable.type, cell,
                              signature_.find(variable.name).value_or(no_slot),
                              sizes.contains(variable.name)});
      if (plan_.values.back().is_size) plan_.values.back().limits = sizes.at(variable.name);
    }
    for (const Variable& variable : kernel_.arguments) {
      if (variable.is_pointer_table()) {
        add_table(variable);
      } else if (variable.role != Variable::Role::Value) {
        add_array(variable);
      }
    }
    // Shapes say more about a size than strides do.
    std::stable_sort(plan_.equations.begin(), plan_.equations.end(),
                     [](const Equation& a, const Equation& b) { return a.kind < b.kind; });
    for (const Requirement& requirement : plan_.code.requirements) {
      RequirementPlan planned{required(requirement.condition)};
      for (const auto& [name, size] : requirement.sizes)
        planned.sizes.emplace(name, required(size));
      plan_.requirements.push_back(std::move(planned));
    }
    plan_.steps = plan_steps(plan_.code.host);
    for (ValuePlan& value : plan_.values) {
      value.is_in_formula =
          (value.is_size && integers_.contains(value.name)) || required_cells_.contains(value.cell);
    }
  }

 private:
  size_t add_cell(Name name) {
    plan_.cell_names.push_back(name);
    return cells_[name] = plan_.cell_names.size() - 1;
  }

  Formula required(const Expr& expr) {
    Formula formula(expr ? expr : Expr::integer(1), integers_);
    if (!formula) {
      throw Error(ErrorKind::StaticValue,
                  fmt::format("'{}' must be known before the kernel runs", to_string(expr)),
                  {.span = expr->span, .fix = "state it in terms of integer value arguments"});
    }
    for (const Formula::Use& use : formula.variables()) required_cells_.insert(use.number);
    return formula;
  }

  void add_table(const Variable& variable) {
    plan_.tables.push_back(
        {.name = variable.name, .type = uint64, .axes = dense_axes({variable.axes[0].extent})});
    add_array(plan_.tables.back());
    plan_.arrays.back().holds_addresses = true;
  }

  void add_array(const Variable& variable) {
    const std::optional<size_t> slot = signature_.find(variable.name);
    if (!slot) {
      throw Error(ErrorKind::Internal, fmt::format("no argument stands for '{}'", variable.name));
    }
    const Name count = signature_.count_of(variable.name);
    ArrayPlan array = {
        .variable = &variable,
        .cell = cells_.at(variable.name),
        .slot = *slot,
        .is_written = signature_.slots()[*slot].is_written,
        .is_image = variable.role == Variable::Role::Image,
        .is_shapeless =
            !count.empty() || (variable.shape != Variable::Shape::Known && variable.axes.empty()),
        .element_size = variable.type.size(),
        .unit = storage_type(variable).size(),
        .alignment = required_alignment(variable),
        .count = count.empty() ? Formula() : Formula(Expr::variable(count), integers_),
        .offset = Formula(variable.offset, integers_)};
    const auto add_equation = [&](Equation::Kind kind, size_t axis, const Formula& formula) {
      if (!formula.variables().empty())
        plan_.equations.push_back({kind, plan_.arrays.size(), axis});
    };
    const std::vector<Expr> strides = strides_of(variable);
    for (size_t i = 0; !array.is_shapeless && i < variable.axes.size(); ++i) {
      const AxisLayout::Kind kind = variable.axes[i].layout.kind;
      array.axes.push_back({Formula(variable.axes[i].extent, integers_),
                            Formula(strides[i], integers_), kind == AxisLayout::Kind::Vector});
      add_equation(Equation::Kind::Extent, i, array.axes[i].extent);
      if (kind == AxisLayout::Kind::Stride) {
        add_equation(Equation::Kind::Stride, i, array.axes[i].stride);
      }
    }
    add_equation(Equation::Kind::Offset, 0, array.offset);
    add_equation(Equation::Kind::Count, 0, array.count);
    plan_.arrays.push_back(std::move(array));
  }

  size_t cell_of(Name name) {
    if (const auto found = cells_.find(name); found != cells_.end()) return found->second;
    const Variable& variable = kernel_.temporaries.at(name);
    const DType type = storage_type(variable);
    plan_.temporaries.push_back({add_cell(name), required(allocated_size(variable)), type.size(),
                                 type.lanes, variable.alignment});
    return plan_.temporaries.back().cell;
  }

  StepPlan plan_loop(const HostStep& step) {
    StepPlan loop = {.is_loop = true, .first = required(step.first), .last = required(step.last)};
    loop.cells = {integers_[step.iname] = add_cell(step.iname)};
    loop.body = plan_steps(step.body);
    integers_.erase(step.iname);
    return loop;
  }

  StepPlan plan_launch(const HostStep& step) {
    const auto [function, is_new] = functions_.emplace(step.function, plan_.functions.size());
    if (is_new) plan_.functions.push_back(step.function);
    StepPlan launch = {.function = function->second};
    for (const Name name : step.arguments) launch.cells.push_back(cell_of(name));
    for (size_t axis = 0; axis < 3; ++axis) {
      launch.groups[axis] = required(step.groups[axis]);
      launch.lanes[axis] = required(step.lanes[axis]);
    }
    return launch;
  }

  std::vector<StepPlan> plan_steps(const std::vector<HostStep>& steps) {
    std::vector<StepPlan> planned;
    planned.reserve(steps.size());
    for (const HostStep& step : steps) {
      planned.push_back(step.function.empty() ? plan_loop(step) : plan_launch(step));
    }
    return planned;
  }

  Plan& plan_;
  const Kernel& kernel_;
  const Signature& signature_;
  NameMap<size_t> cells_;
  NameMap<size_t> integers_;  ///< The cells that formulas may name.
  NameMap<size_t> functions_;
  std::unordered_set<size_t> required_cells_;
};

}  // namespace

int64_t required_alignment(const Variable& variable) {
  const DType type = storage_type(variable);
  const int64_t size = std::max<int64_t>(type.size(), 1);
  return std::max(variable.alignment, type.record ? std::min<int64_t>(size & -size, 8) : size);
}

Expr allocated_size(const Variable& temporary) {
  const Expr size = storage_size(temporary);
  if (size) return temporary.offset ? size + temporary.offset : size;
  throw Error(ErrorKind::StaticValue,
              fmt::format("the size of the global temporary '{}' is not known", temporary.name),
              {.span = temporary.span, .fix = "give it a shape"});
}

Plan::Plan(GeneratedCode generated, const Signature& signature) : code(std::move(generated)) {
  PlanBuilder(*this, signature).build();
}

}  // namespace polyloom::runtime
