#include "callees/inliner.hpp"

#include <algorithm>

#include "analysis/conflicts.hpp"
#include "analysis/deferred_types.hpp"
#include "analysis/functions.hpp"
#include "analysis/sizes.hpp"
#include "analysis/substitution.hpp"
#include "analysis/types.hpp"
#include "callees/pack.hpp"
#include "callees/probes.hpp"
#include "callees/translation.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "transform/selection.hpp"

namespace polyloom::callees {
namespace {

class Inliner {
 public:
  Inliner(Caller& caller, Statement call, const Kernel& callee)
      : caller_(caller),
        kernel_(caller.after),
        call_(std::move(call)),
        callee_(callee),
        written_(written_names(call_)),
        prefix_(callee.name.str().substr(0, 4) + "_"),
        translation_{caller.after, callee} {}

  void run(Fit fit) {
    if (call_.atomicity != Atomicity::None) {
      refuse("a call of a kernel cannot be atomic",
             {.span = call_.span, .fix = "mark the callee's updates"});
    }
    if (callee_.index_type.bits > kernel_.index_type.bits) {
      refuse(fmt::format("'{}' indexes with {}, but its caller only with {}", callee_.name,
                         to_string(callee_.index_type), to_string(kernel_.index_type)),
             {.span = call_.span, .fix = "give both the same index_dtype"});
    }
    std::vector<Passed> arguments = caller_.bind(call_, callee_);
    copy_overlapping_inputs(caller_, call_, callee_, arguments);
    for (const Passed& passed : arguments) passed.value ? pass_value(passed) : pass_part(passed);
    add_temporaries();
    add_loops();
    add_assumptions();
    if (fit == Fit::Probed) {
      add_probes();
    } else {
      check_fit(caller_, call_, translation_, fit);
    }
    add_statements();
    append_missing(kernel_.preambles, callee_.preambles);
    append_missing(kernel_.extensions, callee_.extensions);
  }

 private:
  Name fresh_name(Name own) { return caller_.fresh_name(prefix_ + own.str()); }

  [[nodiscard]] bool may_change(const Expr& expr) const {
    return free_names(expr).intersects(written_);
  }

  [[nodiscard]] bool is_named_by_code(Name parameter) const {
    return std::any_of(
        callee_.statements.begin(), callee_.statements.end(),
        [&](const Statement& statement) { return statement.code_reads.contains(parameter); });
  }

  [[nodiscard]] Expr converted(const Expr& value, const DType& type) const {
    if (!type.is_known()) return value;
    if (free_names(value).empty()) return value->type == type ? value : cast_to(type, value);
    const DType own = TypeScope(kernel_).type_of(value);
    return own == type || (!own.is_known() && type == kernel_.index_type) ? value
                                                                          : Expr::cast(type, value);
  }

  /// A size has the type of an index, even if it is given as a literal.
  [[nodiscard]] DType type_of(const Variable& parameter, const Expr& given) const {
    const bool is_untyped_size = !parameter.type.is_known() && given.is(ExprKind::Integer) &&
                                 std::in_range<int32_t>(given->integer) &&
                                 bound_and_layout_names(callee_).contains(parameter.name);
    return is_untyped_size ? callee_.index_type : parameter.type;
  }

  void pass_value(const Passed& passed) {
    const Variable& parameter = *passed.parameter;
    const Expr& given = passed.value;
    const bool is_at_hand = given.is(ExprKind::Variable) || free_names(given).empty() ||
                            to_affine(given, caller_.spaces.affine_names()).has_value();
    Translation::Value& value = translation_.values[parameter.name];
    if (is_at_hand && !may_change(given) && !is_named_by_code(parameter.name)) {
      const Expr typed = converted(given, type_of(parameter, given));
      const bool hides_integer = typed.is(ExprKind::Cast) && typed->type.is_integer();
      value = {typed, given, hides_integer ? widened(kernel_, given, typed->type) : typed, given};
    } else {
      const Expr holder =
          caller_.store_ahead(call_, prefix_ + parameter.name.str(), given, parameter.type);
      value = {holder, holder, holder, given};
    }
  }

  void pass_part(const Passed& passed) {
    const Variable& parameter = *passed.parameter;
    const Expr& element = accessed(passed.part.element);
    if (std::any_of(element->operands.begin(), element->operands.end(),
                    [&](const Expr& index) { return may_change(index); })) {
      refuse("this subscript reads what the call writes",
             {.span = element->span, .fix = "store the subscript in a temporary first"});
    }
    translation_.parts[parameter.name] = passed.part;
    if (storage_size(parameter)) laid_out_.insert(parameter.name);
    Variable array = require_variable(kernel_, element->name);
    if (!parameter.type.is_known() || !passed.part.element.is_access()) return;
    if (array.type.is_known() && array.type != parameter.type) {
      throw Error(
          ErrorKind::Type,
          fmt::format("'{}' is {}, but '{}' wants {} for '{}'", array.name, to_string(array.type),
                      callee_.name, to_string(parameter.type), parameter.name),
          {.span = element->span});
    }
    array.type = parameter.type;
    kernel_.put_variable(std::move(array));
  }

  void add_probes() {
    for (const Name parameter : loosely_indexed(callee_)) {
      const auto found = translation_.parts.find(parameter);
      if (found != translation_.parts.end())
        add_probe(caller_, found->second, prefix_ + parameter.str());
    }
  }

  void add_temporaries() {
    NameMap<Name> storages;
    for (const Variable& own : callee_.temporaries)
      translation_.names[own.name] = fresh_name(own.name);
    NameMap<Name> in_caller = translation_.names;
    for (const auto& [parameter, part] : translation_.parts)
      in_caller[parameter] = part.element.is_access() ? part.element->name : Name();
    for (const auto& [parameter, value] : translation_.values) in_caller[parameter] = {};
    for (Variable variable : callee_.temporaries) {
      follow_renaming(variable, in_caller);
      variable.name = translation_.names[variable.name];
      variable.offset = translation_.size(variable.offset);
      for (Axis& axis : variable.axes) {
        for (Expr* size : {&axis.extent, &axis.base, &axis.layout.stride})
          *size = translation_.size(*size);
      }
      if (Name& storage = variable.base_storage; !storage.empty()) {
        const auto [entry, is_new] = storages.try_emplace(storage);
        if (is_new)
          entry->second = translation_.names.contains(storage) ? translation_.names[storage]
                                                               : fresh_name(storage);
        storage = entry->second;
      }
      kernel_.temporaries.put(std::move(variable));
    }
  }

  void add_loops() {
    for (Iname iname : callee_.inames) {
      iname.name = translation_.names[iname.name] = fresh_name(iname.name);
      kernel_.inames.put(std::move(iname));
    }
    for (const Domain& own : callee_.domains) {
      Domain domain{{}, own.inames, translation_.constraints(own.constraints), own.span};
      if (own.inames.empty()) {
        if (!domain.constraints.empty()) call_.predicates.push_back(to_expr(domain.constraints));
        continue;
      }
      for (Name& iname : domain.inames) iname = translation_.names[iname];
      const std::vector<Name> inames = domain.inames;
      const Name key = kernel_.add_domain(std::move(domain));
      for (size_t i = 0; i < inames.size(); ++i) {
        Iname iname = callee_.inames.at(own.inames[i]);
        iname.name = inames[i];
        iname.domain = key;
        kernel_.inames.put(std::move(iname));
      }
    }
    for (std::vector<Name> priority : callee_.loop_priorities) {
      std::erase_if(priority, [&](Name iname) { return !callee_.inames.contains(iname); });
      for (Name& iname : priority) iname = translation_.names[iname];
      kernel_.loop_priorities.push_back(std::move(priority));
    }
  }

  /// One that a call of the caller cannot check is dropped, which only costs guards.
  void add_assumptions() {
    for (const Constraint& assumed : translation_.constraints(callee_.assumptions)) {
      const NameSet names = assumed.value.variables();
      const bool is_checkable = std::all_of(
          names.begin(), names.end(), [&](Name name) { return kernel_.arguments.contains(name); });
      if (!is_checkable || !call_.predicates.empty() || poly::implies(kernel_.assumptions, assumed))
        continue;
      kernel_.assumptions.push_back(assumed);
      if (!poly::is_empty(kernel_.assumptions)) continue;
      refuse(fmt::format("this call breaks the assumptions of '{}': {}", callee_.name,
                         to_string(callee_.assumptions)),
             {.span = call_.span});
    }
  }

  std::vector<Origin> origin_of(const Statement& own) {
    const auto is_vouched_for = [](const Statement& each) {
      return each.origin.empty() && !each.within.empty();
    };
    if (is_vouched_for(own) || is_vouched_for(call_)) return {};
    std::vector<Origin> origin = call_.origin;
    for (const auto& [iname, value] : own.origin) {
      const auto [label, is_new] = origin_labels_.try_emplace(iname);
      if (is_new)
        label->second =
            callee_.inames.contains(iname) ? translation_.names[iname] : fresh_name(iname);
      origin.push_back({label->second, translation_.affine(value)});
    }
    return origin;
  }

  Statement translated(const Statement& own, const NameMap<Name>& ids) {
    const auto translate = [&](const Expr& expr) {
      return translation_.expr(expand_indexof(expr, callee_, laid_out_));
    };
    Statement result = map_exprs(own, translate).value_or(own);
    result.name = ids.at(own.name);
    result.within = translation_.inames(own.within) | call_.within;
    result.predicates.insert(result.predicates.begin(), call_.predicates.begin(),
                             call_.predicates.end());
    std::vector<Name> prerequisites =
        own.depends_on.empty() ? call_.depends_on.list() : std::vector<Name>();
    for (const Name id : own.depends_on)
      prerequisites.push_back(ids.at(require_statement(callee_, id).name));
    result.depends_on = NameSet(std::move(prerequisites));
    for (NoSync& entry : result.no_sync_with)
      entry.statement = ids.at(require_statement(callee_, entry.statement).name);
    append_missing(result.no_sync_with, call_.no_sync_with);
    append_missing(result.tags, call_.tags);
    result.groups |= call_.groups;
    result.conflicts_with_groups |= call_.conflicts_with_groups;
    if (result.priority == 0) result.priority = call_.priority;
    result.origin = origin_of(own);
    if (own.kind == Statement::Kind::Code) translation_.adapt_code(own, result);
    return result;
  }

  void add_statements() {
    check_inlined_size(kernel_.statements.size() + callee_.statements.size(), call_);
    const bool waives_races = races_are_silenced(kernel_, call_);
    NameMap<Name> ids;
    for (const Statement& own : callee_.statements)
      ids[own.name] = caller_.fresh_id(prefix_ + own.name.str());
    std::vector<Name> all;
    for (const Statement& own : callee_.statements) {
      all.push_back(ids[own.name]);
      kernel_.statements.put(translated(own, ids));
      if (waives_races || races_are_silenced(callee_, own))
        kernel_.silenced_warnings.push_back(race_warning_id(all.back()));
    }
    kernel_.statements.put({.name = call_.name,
                            .kind = Statement::Kind::NoOp,
                            .within = call_.within,
                            .depends_on = call_.depends_on | NameSet(std::move(all)),
                            .origin = call_.origin,
                            .span = call_.span});
  }

  Caller& caller_;
  Kernel& kernel_;
  Statement call_;
  const Kernel& callee_;
  const NameSet written_;
  const std::string prefix_;
  Translation translation_;
  NameSet laid_out_;  ///< The arrays whose layout the callee states.
  NameMap<Name> origin_labels_;
};

}  // namespace

void check_inlined_size(size_t statements, const Statement& call) {
  constexpr size_t most = 500'000;
  if (statements <= most) return;
  throw Error(ErrorKind::Limit, fmt::format("the calls expand to more than {} statements", most),
              {.span = call.span, .fix = "put repeated calls in a loop"});
}

void inline_call(Caller& caller, const Statement& call, const Kernel& callee, Fit fit) {
  Inliner(caller, call, callee).run(fit);
}

}  // namespace polyloom::callees
