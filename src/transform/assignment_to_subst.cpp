#include <algorithm>

#include "analysis/deferred_types.hpp"
#include "analysis/elements.hpp"
#include "analysis/reachability.hpp"
#include "analysis/rules.hpp"
#include "analysis/substitution.hpp"
#include "analysis/types.hpp"
#include "analysis/weak_arguments.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "polyloom/transform/rules.hpp"
#include "support/text.hpp"
#include "transform/dependencies.hpp"
#include "transform/occurrences.hpp"
#include "transform/regrouping.hpp"
#include "transform/selection.hpp"

namespace polyloom {
namespace {

/// An assignment, seen as a function of the inames in its subscript.
struct Definition {
  const Statement* statement = nullptr;
  Rule rule;
  std::vector<Expr> offsets = {};  ///< By axis: the subscript, less its iname.
  Expr value = {};                 ///< Free of rules.
};

/// A read, and the iteration of the definition that it gets its value from.
struct DefinitionRead {
  const Definition& definition;
  const Expr& node;
  const Occurrence& place;
  NameMap<Expr> iteration = {};
  NameSet in_step = {};  ///< The loops around both, in which that is the read's own iteration.
};

class AssignmentInliner {
 public:
  AssignmentInliner(const Kernel& kernel, const Variable& variable,
                    const AssignmentToRuleOptions& options)
      : kernel_(kernel),
        typed_(infer_types(kernel)),
        variable_(variable),
        options_(options),
        spaces_(kernel),
        elements_(kernel, spaces_),
        reachability_(kernel),
        with_rules_(kernel) {}

  Kernel run() && {
    // The rules come first, so that those which only they invoke count as used.
    for_each_occurrence(kernel_, {variable_.name}, [&](const Expr& node, const Occurrence& place) {
      if (is_selected(node, place)) check(read_of(node, place));
      is_still_read_ = is_still_read_ || !(place.is_target || is_selected(node, place));
    });
    if (definitions_.empty()) {
      refuse(fmt::format("no selected statement reads '{}'", variable_.name));
    }
    Kernel result = rewrite_occurrences(
        with_rules_, {variable_.name}, [&](const Expr& node, const Occurrence& place) {
          if (!is_selected(node, place)) return Expr();
          return invocation(
              definition_for(node, kernel_.statements.at(place.statement->name)),
              map_operands(node, [&](const Expr& index) { return as_iname(index, place); }));
        });
    if (!is_still_read_ && !has_hidden_reader()) remove_storage(result);
    return result;
  }

 private:
  [[nodiscard]] bool is_selected(const Expr& node, const Occurrence& place) const {
    return !place.is_target && !place.is_reference && !node.is(ExprKind::Linear) &&
           options_.within.matches(kernel_, *place.statement, place.stack);
  }

  [[noreturn]] void refuse_read(const Expr& node, const std::string& reason) const {
    refuse(fmt::format("'{}' cannot be computed where it is read: {}", variable_.name, reason),
           {.span = node->span, .fix = "leave this read out with within="});
  }

  /// Whether a call with Python numbers would leave `value` as weak as a literal.
  [[nodiscard]] bool may_be_weak(const Expr& value) const {
    Kernel called = typed_;
    for (Variable argument : typed_.arguments) {
      if (argument.role != Variable::Role::Value || argument.type.is_known()) continue;
      argument.type = float64;
      argument.tags.push_back(weak_tag);
      called.arguments.put(std::move(argument));
    }
    return is_weak(called, value);
  }

  /// The last writer before `reader`.
  const Definition& definition_for(const Expr& node, const Statement& reader) {
    const Statement* last = nullptr;
    for (const Statement* writer : elements_.writers(variable_.name)) {
      if (writer == &reader || !reachability_.leads_to(*writer, reader)) continue;
      if (last == nullptr || reachability_.leads_to(*last, *writer)) last = writer;
    }
    if (last == nullptr) refuse_read(node, "no assignment to it comes first");
    const auto known = definitions_.find(last->name);
    if (known != definitions_.end()) return known->second;
    return definitions_.emplace(last->name, define(*last)).first->second;
  }

  Definition define(const Statement& writer) {
    const auto reject = [&](const char* reason) {
      refuse(fmt::format("statement '{}' cannot become a rule: {}", writer.name, reason),
             {.span = writer.span});
    };
    if (writer.kind != Statement::Kind::Assign || writer.targets.size() != 1 ||
        !writer.targets[0].is_access() || writer.targets[0].is(ExprKind::Linear)) {
      reject("it does not assign to just one element");
    }
    Definition definition{&writer,
                          {with_rules_.fresh_name(variable_.name.str() + "_subst"), {}, {}}};
    std::vector<Name>& parameters = definition.rule.parameters;
    for (const Expr& index : writer.targets[0]->operands) {
      const Affine value = elements_.affine(expand_rules(index, kernel_.rules)).value_or(0);
      const std::vector<Name> loops = (value.variables() & writer.within).list();
      if (loops.size() != 1 || NameSet(parameters).contains(loops[0]) ||
          (value - Affine(loops[0])).mentions(loops[0])) {
        reject("each of its subscripts must be a different iname, plus an offset");
      }
      parameters.push_back(loops[0]);
      definition.offsets.push_back(to_expr(value - Affine(loops[0])));
    }
    for (const Name extra : options_.extra_arguments) {
      if (!NameSet(parameters).contains(extra)) parameters.push_back(extra);
    }
    definition.value = expand_rules(writer.value, kernel_.rules);
    if (mentions(definition.value, variable_.name)) reject("it reads what it assigns to");

    // A rule's parameters do not reach into the rules that it invokes.
    NameMap<Expr> zeros;
    for (const Name parameter : parameters) zeros[parameter] = Expr::integer(0);
    const NameSet unreached =
        free_names(expand_rules(substitute(writer.value, zeros), kernel_.rules));
    Expr& body = definition.rule.body;
    body = unreached.intersects(NameSet(parameters)) ? definition.value : writer.value;
    if (variable_.type.is_known() && !has_type(typed_, definition.value, variable_.type))
      body = cast_to(variable_.type, body);
    // Times `true`, a Python number has the type that storing it gave, and no other type changes.
    if (!variable_.type.is_known() && may_be_weak(definition.value))
      body = body * Expr::truth(true);
    with_rules_.rules.put(definition.rule);
    return definition;
  }

  /// The rule computes with its parameter as the assignment did with an iname.
  [[nodiscard]] Expr as_iname(const Expr& index, const Occurrence& place) const {
    const Expr value = place.resolve(kernel_, index);
    const DType& type = typed_.index_type;
    if (!is_exact_index(kernel_, value))
      return has_type(typed_, value, type) ? index : Expr::cast(type, index);
    return is_weak(typed_, value) ? widened(typed_, index, type) : index;
  }

  [[nodiscard]] static Expr invocation(const Definition& definition, const Expr& node) {
    const Rule& rule = definition.rule;
    std::vector<Expr> arguments;
    for (size_t i = 0; i < rule.parameters.size(); ++i) {
      if (i >= definition.offsets.size()) {
        arguments.push_back(Expr::variable(rule.parameters[i]));
      } else {
        const Expr& offset = definition.offsets[i];
        const Expr shifted = node[i] - offset;
        const bool is_kept = offset.is_integer(0) || node[i]->type.is_known();
        arguments.push_back(is_kept ? shifted : simplify_index(shifted));
      }
    }
    return arguments.empty() ? Expr::variable(rule.name) : Expr::call(rule.name, arguments);
  }

  DefinitionRead read_of(const Expr& node, const Occurrence& place) {
    DefinitionRead read{definition_for(node, *place.statement), node, place};
    const Definition& definition = read.definition;
    if (node->operands.size() != definition.offsets.size()) {
      refuse_read(node, "the assignment has another number of subscripts");
    }
    read.in_step = definition.statement->within & place.inames;
    const Expr call = invocation(definition, node);
    for (size_t i = 0; i < call->operands.size(); ++i) {
      const Name iname = definition.rule.parameters[i];
      const Expr& value = read.iteration[iname] = place.resolve(kernel_, call[i]);
      if (value != Expr::variable(iname)) read.in_step.erase(iname);
    }
    return read;
  }

  void check(const DefinitionRead& read) const {
    const Statement& source = *read.definition.statement;
    const Expr value = substitute(read.definition.value, read.iteration);
    for (const Name iname : (free_names(value) & source.within) - read.place.inames) {
      refuse_read(read.node, fmt::format("its value depends on the loop '{}'", iname));
    }
    const std::vector<Expr>& conditions = read.place.conditions;
    for (const Expr& predicate : source.predicates) {
      const Expr test = substitute(expand_rules(predicate, kernel_.rules), read.iteration);
      if (std::find(conditions.begin(), conditions.end(), test) != conditions.end()) continue;
      refuse_read(read.node, fmt::format("it is assigned only if '{}'", to_string(predicate)));
    }
    for (const Name iname : reduction_inames({.name = {}, .value = value})) {
      bool is_tied = read.place.inames.contains(iname);
      for (const Constraint& bound : kernel_.domain_of(iname).constraints) {
        is_tied |=
            bound.value.mentions(iname) && bound.value.mentions_any(source.within - read.in_step);
      }
      if (is_tied) refuse_read(read.node, fmt::format("its sum over '{}' cannot move", iname));
    }
    check_source(read);
    require_legal_regrouping(kernel_, {source.name, read.place.statement->name});
    NameSet inputs = free_names(read.definition.value) |
                     spaces_.bounding_temporaries(reduction_inames({.name = {}, .value = value}));
    for (const Expr& predicate : source.predicates) {
      inputs |= free_names(expand_rules(predicate, kernel_.rules));
    }
    for (const Name input : inputs | NameSet{variable_.name}) {
      const Variable* stored = kernel_.find_variable(input);
      if (stored == nullptr) continue;
      if (input != variable_.name && !stored->base_storage.empty())
        refuse_read(read.node, fmt::format("'{}' shares its storage", input));
      for (const Statement* writer : elements_.writers(input)) {
        if (writer == &source || stays_clear(*writer, input, read)) continue;
        refuse_read(read.node,
                    fmt::format("'{}' may write '{}' between '{}' and '{}'", writer->name, input,
                                source.name, read.place.statement->name));
      }
    }
  }

  /// Refuses if the read may see a value other than the definition's: one from the caller, from
  /// another writer, or from an earlier pass through the same elements.
  void check_source(const DefinitionRead& read) const {
    const Statement& source = *read.definition.statement;
    const bool has_other_values = elements_.writers(variable_.name).size() > 1 ||
                                  !variable_.initializer.empty() ||
                                  (!variable_.is_temporary() && variable_.is_input.value_or(true));
    const NameSet indexed = free_names(expand_rules(source.targets[0], kernel_.rules));
    const bool is_rewritten = !indexed.includes(source.within);
    if (!has_other_values && !is_rewritten) return;
    for (const Name iname : (source.within & read.place.inames) - read.in_step) {
      refuse_read(read.node, fmt::format("it is assigned in another iteration of '{}'", iname));
    }
    const std::optional<Set> written = points_read_from(read);
    Set reading{spaces_.context(read.place.inames)};
    for (const Expr& condition : read.place.conditions) {
      if (const auto set = to_set(condition, spaces_.affine_names())) {
        reading = poly::intersect(reading, *set);
      }
    }
    if (written ? poly::is_subset(reading, *written) : !has_other_values) return;
    refuse_read(read.node, fmt::format("'{}' may not assign to this element", source.name));
  }

  /// The points of the read's loops whose element the definition assigns to.
  [[nodiscard]] std::optional<Set> points_read_from(const DefinitionRead& read) const {
    NameMap<Affine> values;
    NameSet others = read.definition.statement->within - read.in_step;
    for (const auto& [iname, spelled] : read.iteration) {
      const std::optional<Affine> value = to_affine(spelled, spaces_.affine_names());
      if (!value) return std::nullopt;
      values.emplace(iname, *value);
      others.erase(iname);
    }
    Set points;
    for (const Conjunction& part : spaces_.points(read.definition.statement->within)) {
      for (const Conjunction& projected : poly::project_out(part, others)) {
        points.push_back(poly::substitute(projected, values));
      }
    }
    return points;
  }

  /// Whether `writer` leaves `input` as it is from the definition until the read.
  [[nodiscard]] bool stays_clear(const Statement& writer, Name input,
                                 const DefinitionRead& read) const {
    const Statement& source = *read.definition.statement;
    const Statement& reader = *read.place.statement;
    if (writer.within.intersects(reduction_inames({.name = {}, .value = read.definition.value})))
      return false;
    const bool is_before = reachability_.leads_to(writer, source);
    const bool is_after = &writer == &reader || reachability_.leads_to(reader, writer);
    if (read.in_step.includes(writer.within & (source.within | read.place.inames))) {
      return is_before || is_after;
    }
    // Otherwise it must write each element once, in the iteration that the definition reads it in.
    if (!is_before || input == variable_.name || writer.targets.size() != 1) return false;
    const Expr& target = writer.targets[0];
    NameSet indices;
    for (const Expr& index : target->operands) {
      if (index.is(ExprKind::Variable)) indices.insert(index->name);
    }
    return indices.includes(writer.within) && source.within.includes(writer.within) &&
           !any_node(read.definition.value, [&](const Expr& node) {
             return node.is_access() && node->name == input && node != target;
           });
  }

  /// Loop bounds, C code and other names for the same memory read it without an access.
  [[nodiscard]] bool has_hidden_reader() const {
    const auto is_bounded = [&](const Domain& domain) {
      return poly::variables_of(domain.constraints).contains(variable_.name);
    };
    const auto reads = [&](const Statement& each) {
      return each.code_reads.contains(variable_.name);
    };
    return !variable_.base_storage.empty() ||
           std::any_of(kernel_.domains.begin(), kernel_.domains.end(), is_bounded) ||
           std::any_of(kernel_.statements.begin(), kernel_.statements.end(), reads);
  }

  void remove_storage(Kernel& result) const {
    NameSet ids;
    for (const Statement* writer : elements_.writers(variable_.name)) {
      for (const auto& [id, definition] : definitions_) {
        const bool is_overwritten = writer->kind == Statement::Kind::Assign &&
                                    writer->targets.size() == 1 &&
                                    reachability_.leads_to(*writer, *definition.statement);
        if (writer->name == id || is_overwritten) ids.insert(writer->name);
      }
    }
    remove_statements(result, ids);
    if (ids.size() < elements_.writers(variable_.name).size()) return;
    const auto is_it = [&](const Variable& each) { return each.name == variable_.name; };
    result.temporaries.remove_if(is_it);
    if (!options_.force_retain_argument) result.arguments.remove_if(is_it);
  }

  const Kernel& kernel_;
  const Kernel typed_;
  const Variable& variable_;
  const AssignmentToRuleOptions& options_;
  IterationSpaces spaces_;
  Elements elements_;
  Reachability reachability_;
  Kernel with_rules_;
  NameMap<Definition> definitions_;  ///< By statement.
  bool is_still_read_ = false;
};

/// How many assignments have a say in the type of `variable`. `t = 2*t` has none.
size_t count_deciding_writers(const Kernel& kernel, Name variable) {
  const DType narrowest = uint8;
  TypeScope scope(kernel);
  scope.declare(variable, narrowest);
  return static_cast<size_t>(
      std::count_if(kernel.statements.begin(), kernel.statements.end(), [&](const Statement& each) {
        if (!written_names(each).contains(variable)) return false;
        return each.kind != Statement::Kind::Assign || !read_names(each).contains(variable) ||
               scope.type_of(each.value) != narrowest;
      }));
}

}  // namespace

Kernel assignment_to_subst(const Kernel& kernel, Name variable,
                           const AssignmentToRuleOptions& options) {
  for (const Name iname : options.extra_arguments) require_iname(kernel, iname);
  Variable declared = require_variable(kernel, variable);
  if (declared.is_temporary()) declared.type = infer_types(kernel).temporaries.at(variable).type;
  // An update such as `t = 2*t` can become a rule only once it reads a rule itself.
  Kernel result = kernel;
  for (const Statement& update : kernel.statements) {
    if (!options.within.matches(kernel, update, {}) || update.targets.empty() ||
        accessed(update.targets[0])->name != variable ||
        !mentions(expand_rules(update.value, kernel.rules), variable)) {
      continue;
    }
    AssignmentToRuleOptions narrowed = options;
    narrowed.within = {{Match{Match::Kind::Id, {update.name.str()}}}};
    result = AssignmentInliner(result, declared, narrowed).run();
  }
  result = AssignmentInliner(result, declared, options).run();
  // A rule can convert its value only to a type that is known.
  if (!declared.type.is_known() &&
      (awaits_shared_type(declared) || result.arguments.contains(variable) ||
       count_deciding_writers(kernel, variable) > 1)) {
    refuse(fmt::format("'{}' needs a type before it can become a rule", variable),
           {.label = "storing a value in it may convert that value",
            .fix = "give types with add_dtypes first"});
  }
  return result;
}

}  // namespace polyloom
