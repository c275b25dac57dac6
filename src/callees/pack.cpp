#include "callees/pack.hpp"

#include <algorithm>

#include "analysis/deferred_types.hpp"
#include "analysis/in_place.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/transform/callees.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace callees {
namespace {

class Packer {
 public:
  Packer(Caller& caller, const Statement& call) : caller_(caller), original_(call), call_(call) {}

  void run(const Kernel& callee, const PackOptions& options) {
    const Name inner_id = call_.name = caller_.fresh_id(original_.name.str() + "_call");
    std::vector<Expr> operands = call_.value->operands;
    std::vector<Statement> unpacks;
    for (const Passed& passed : caller_.bind(original_, callee)) {
      if (passed.part.sweeps.empty()) continue;
      const Name array = passed.part.element->name;
      if (options.args_to_pack && !options.args_to_pack->contains(array)) continue;
      if (passed.target && options.args_to_unpack && !options.args_to_unpack->contains(array)) {
        refuse(fmt::format("'{}' writes '{}', so it must be unpacked if it is packed", callee.name,
                           array));
      }
      const Name packed = add_storage(passed);
      const Expr whole = pack(passed.part, packed);
      if (passed.operand) operands[*passed.operand] = whole;
      if (!passed.target) continue;
      call_.targets[*passed.target] = whole;
      Statement& unpack = unpacks.emplace_back(copy(passed.part, packed, "unpack").first);
      std::swap(unpack.targets[0], unpack.value);
      unpack.depends_on = {inner_id};
    }
    call_.value = call_.value.with_operands(std::move(operands));
    caller_.after.statements.put(call_);

    Statement end = caller_.beside(original_, "end");
    end.name = original_.name;
    end.kind = Statement::Kind::NoOp;
    end.depends_on = {inner_id};
    for (Statement& unpack : unpacks) {
      end.depends_on.insert(unpack.name);
      caller_.after.statements.put(std::move(unpack));
    }
    caller_.after.statements.put(std::move(end));
  }

  /// Copies an input ahead of `call`, and returns the copy.
  Part copy_ahead(const Passed& passed, Statement& call) {
    const Expr whole = pack(passed.part, add_storage(passed));
    call.depends_on = call_.depends_on;
    Part part{whole[0], passed.part.sweeps};
    for (size_t i = 0; i < part.sweeps.size(); ++i) {
      part.sweeps[i].iname = whole->inames[i];
      part.sweeps[i].first = 0;
    }
    return part;
  }

 private:
  Name add_storage(const Passed& passed) {
    const Variable& array = require_variable(caller_.before, accessed(passed.part.element)->name);
    std::vector<Expr> extents;
    for (const Part::Sweep& sweep : passed.part.sweeps) {
      const auto range = caller_.spaces.range(sweep.iname);
      if (!range)
        refuse(
            fmt::format("cannot pack '{}': the iname '{}' has no bound", array.name, sweep.iname));
      extents.push_back(to_expr(range->count));
    }
    Variable packed{.name = caller_.fresh_name(array.name.str() + "_pack"),
                    .role = Variable::Role::Temporary,
                    .space = AddressSpace::Private,
                    .axes = dense_axes(extents)};
    if (passed.part.element.is_access()) share_type(packed, array);
    caller_.after.temporaries.put(packed);
    return packed.name;
  }

  /// `packed[...] = part`, and the new inames that it runs over.
  std::pair<Statement, std::vector<Name>> copy(const Part& part, Name packed,
                                               std::string_view step) {
    Statement statement = caller_.beside(
        original_, fmt::format("{}_{}_{}", original_.name, step, part.element->name));
    const bool has_origin = !original_.origin.empty() || original_.within.empty();
    Domain domain;
    std::vector<Expr> indices;
    for (const Part::Sweep& sweep : part.sweeps) {
      const Name iname =
          domain.inames.emplace_back(caller_.fresh_name(fmt::format("{}_{}", sweep.iname, step)));
      domain.constraints.push_back(at_least(Affine(iname), 0));
      for (const Affine& count : sweep.counts)
        domain.constraints.push_back(less_than(Affine(iname), count));
      indices.push_back(Expr::variable(iname));
      statement.within.insert(iname);
      if (has_origin) statement.origin.push_back({iname, Affine(iname)});
    }
    statement.targets = {Expr::subscript(packed, indices)};
    caller_.after.add_domain(domain);
    statement.value = part.at(caller_.after, indices, {});
    return {std::move(statement), std::move(domain.inames)};
  }

  /// Outputs are packed too, because the callee need not write all of one. Returns the whole copy.
  Expr pack(const Part& part, Name packed) {
    auto [statement, inames] = copy(part, packed, "pack");
    call_.depends_on.insert(statement.name);
    Expr whole(
        {.kind = ExprKind::SubArray, .operands = statement.targets, .inames = std::move(inames)});
    caller_.after.statements.put(std::move(statement));
    return whole;
  }

  Caller& caller_;
  const Statement& original_;
  Statement call_;
};

bool may_overlap(const Caller& caller, const Statement& call, const Part& a, const Part& b) {
  const Expr& left = accessed(a.element);
  const Expr& right = accessed(b.element);
  if (left->name != right->name) return false;
  if (left->kind != right->kind || left->operands.size() != right->operands.size()) return true;
  const auto points_of = [&](const Part& part) {
    NameSet inames = call.within;
    for (const Part::Sweep& sweep : part.sweeps) inames.insert(sweep.iname);
    return caller.spaces.context(inames);
  };
  NameMap<Affine> primed;
  for (const Part::Sweep& sweep : b.sweeps)
    primed[sweep.iname] = Affine(Name(sweep.iname.str() + "'"));
  Conjunction same = poly::operator&(points_of(a), poly::substitute(points_of(b), primed));
  for (size_t i = 0; i < left->operands.size(); ++i) {
    const auto one = to_affine(left[i], caller.spaces.affine_names());
    const auto other = to_affine(right[i], caller.spaces.affine_names());
    if (one && other) same.push_back(equal_to(*one, other->substitute(primed)));
  }
  return !poly::is_empty(same);
}

}  // namespace

void copy_overlapping_inputs(Caller& caller, Statement& call, const Kernel& callee,
                             std::vector<Passed>& arguments) {
  for (Passed& input : arguments) {
    if (input.value || input.target) continue;
    const auto overwrites = [&](const Passed& output) {
      if (!output.target || !may_overlap(caller, call, input.part, output.part)) return false;
      const size_t rank = input.part.sweeps.size();
      return input.parameter->axes.size() != rank || output.parameter->axes.size() != rank ||
             !are_same_elements(caller.before, input.part, output.part) ||
             !is_safe_in_place(callee, output.parameter->name, input.parameter->name);
    };
    if (std::none_of(arguments.begin(), arguments.end(), overwrites)) continue;
    input.part = input.part.sweeps.empty()
                     ? Part{caller.store_ahead(call, input.parameter->name.str() + "_pack",
                                               input.part.element, {})}
                     : Packer(caller, call).copy_ahead(input, call);
  }
}

}  // namespace callees

Program pack_and_unpack_args_for_call(const Program& program, Name name,
                                      const PackOptions& options) {
  const Kernel& callee = callees::require_kernel(program, name);
  Program result = program;
  for (const Kernel& kernel : program.kernels) {
    if (kernel.name == name) continue;
    callees::Caller caller(kernel);
    result.kernels.put(caller.replace_calls(
        [&](Name called) { return called == name; },
        [&](const Statement& call) { callees::Packer(caller, call).run(callee, options); }));
  }
  return result;
}

}  // namespace polyloom
