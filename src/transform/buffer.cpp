#include "polyloom/transform/buffer.hpp"

#include <algorithm>

#include "analysis/deferred_types.hpp"
#include "analysis/elements.hpp"
#include "analysis/nesting.hpp"
#include "analysis/reachability.hpp"
#include "analysis/rules.hpp"
#include "ir/diagnostics.hpp"
#include "ir/walk.hpp"
#include "poly/sets.hpp"
#include "support/text.hpp"
#include "transform/automatic_axes.hpp"
#include "transform/dependencies.hpp"
#include "transform/enclosing_loops.hpp"
#include "transform/occurrences.hpp"
#include "transform/regrouping.hpp"
#include "transform/selection.hpp"
#include "transform/staging.hpp"

namespace polyloom {
namespace {

using poly::operator&;

class BufferBuilder {
 public:
  BufferBuilder(const Kernel& kernel, const Variable& array, const std::vector<Name>& sweep,
                const BufferOptions& options)
      : kernel_(kernel),
        array_(array),
        sweep_(sweep),
        options_(options),
        spaces_(kernel),
        elements_(kernel, spaces_),
        reachability_(kernel) {}

  Kernel run() && {
    collect();
    if (reaches_.empty()) {
      warn(kernel_, "no_match", fmt::format("no selected statement touches '{}'", array_.name));
      return kernel_;
    }
    choose_outer_loops();
    footprint_.emplace(kernel_, spaces_, reaches_, outer_, sweep_, array_.name);
    if (footprint_->is_empty()) return kernel_;
    known_ = known_around(kernel_, spaces_, *footprint_, outer_);
    buffer_ = kernel_.fresh_name(array_.name.str() + "_buf");
    lanes_.emplace(kernel_, spaces_, outer_, options_.space, loops_for(kernel_, "init"));
    redirect();
    std::vector<Name> ids;
    for (const Site& site : sites_) ids.push_back(site.statement->name);
    require_legal_regrouping(kernel_, NameSet(ids), array_.name);
    origin_ = share_order(result_, NameSet(ids), order_of_copies(), buffer_);
    Variable buffer = lanes_->temporary(buffer_, *footprint_, array_.type, options_.space);
    share_type(buffer, array_);
    buffer.tags.push_back({staged_tag});
    result_.put_variable(std::move(buffer));
    // Where data decides what is written, or only a field is, the rest is stored back as it was.
    const bool may_skip = writes_a_member() || footprint_->depends_on_data() ||
                          !spaces_.bounding_temporaries(loops_ - outer_).empty();
    if (options_.init || (writes_.size() < reaches_.size() && !is_overwritten_first()) || may_skip)
      add_init();
    if (options_.stores && !writes_.empty()) add_store();
    order_against_others();
    return assign_automatic_axes(std::move(result_));
  }

 private:
  [[nodiscard]] bool is_selected(const Occurrence& place) const {
    return options_.within.matches(kernel_, *place.statement, place.stack);
  }

  [[nodiscard]] bool writes_a_member() const {
    return std::ranges::any_of(users_, [&](const Statement* user) {
      return std::ranges::any_of(user->targets, [&](const Expr& target) {
        return !target.is_access() && accessed(target)->name == array_.name;
      });
    });
  }

  /// Whether the first user writes each element before any other access to it.
  [[nodiscard]] bool is_overwritten_first() const {
    const Reach& first = reaches_[0];
    const auto follows = [&](const Statement* user) {
      return reachability_.leads_to(*users_[0], *user);
    };
    if (first_user_reads_ || !first.conditions.empty() ||
        !std::all_of(users_.begin() + 1, users_.end(), follows)) {
      return false;
    }
    const Footprint written(kernel_, spaces_, {first}, outer_, sweep_, array_.name);
    return !written.is_empty() && std::ranges::all_of(reaches_, [&](const Reach& reach) {
      const bool is_in_step = reach.inames.intersects(first.inames - outer_);
      return written.covers(reach) && (!is_in_step || (reach.indices == first.indices &&
                                                       reach.inames.includes(first.inames)));
    });
  }

  [[nodiscard]] Reach reach_of(const Expr& node, const Occurrence& place) const {
    Reach reach{{}, place.inames, {}, place.conditions};
    bool is_plain = !place.is_reference && !node.is(ExprKind::Linear) &&
                    place.statement->kind == Statement::Kind::Assign &&
                    place.statement->atomicity == Atomicity::None;
    for (const Expr& index : node->operands) {
      const auto value =
          to_affine(place.resolve(kernel_, index), loops_and_parameters(kernel_, spaces_));
      is_plain = is_plain && value;
      reach.indices.push_back(value.value_or(0));
    }
    if (is_plain && (reaches_.empty() || reach.indices.size() == reaches_[0].indices.size())) {
      return reach;
    }
    refuse(fmt::format("'{}' cannot be buffered: this is not a plain access with affine indices",
                       array_.name),
           {.span = node->span, .fix = "leave it out with within="});
  }

  void collect() {
    for_each_occurrence(kernel_, {array_.name}, [&](const Expr& node, const Occurrence& place) {
      const Statement* statement = place.statement;
      Access access{statement, place.resolve(kernel_, node), place.is_target, place.inames};
      for (const Expr& index : access.expr->operands)
        access.indices.push_back(elements_.affine(index));
      sites_.push_back(elements_.site_of(std::move(access)));
      if (!is_selected(place)) {
        others_[statement->name] |= place.is_target;
        return;
      }
      reaches_.push_back(reach_of(node, place));
      if (place.is_target) writes_.push_back(reaches_.back());
      if (users_.empty() || users_.back() != statement) users_.push_back(statement);
      if (users_.size() == 1 && !place.is_target) first_user_reads_ = true;
      loops_ |= place.inames;
    });
    for (const Statement& statement : kernel_.statements) {
      if (statement.code_reads.contains(array_.name)) others_.try_emplace(statement.name, false);
    }
  }

  void choose_outer_loops() {
    NameSet common = loops_;
    NameSet named;
    for (const Reach& reach : reaches_) {
      common = common & reach.inames;
      for (const Affine& index : reach.indices) named |= index.variables() & reach.inames;
    }
    for (const Name iname : named | sweep_) named |= spaces_.outer_inames(iname);
    outer_ = ((named & common) | group_inames(kernel_, common)) - sweep_;
    // A buffer with a start value of its own starts anew exactly where the user said.
    if (!options_.init) outer_ = with_enclosing_loops(kernel_, outer_, common, sweep_);
  }

  /// The part of a loop's value that stands still while the buffer is in use, if it outweighs the
  /// rest.
  [[nodiscard]] Affine outer_part(const Affine& value) const {
    if (!value.mentions_any(loops_ - outer_)) return value;
    Affine part;
    for (const Name iname : elements_.leading_inames(value, {})) {
      if (!outer_.contains(iname)) break;
      part += Affine(iname, value.coefficient(iname));
    }
    return part;
  }

  /// The order of the copies, for verification to hold later schedules to. Any will do if
  /// each element belongs to one iteration of the outer loops; else it must be that of the
  /// accesses.
  [[nodiscard]] std::vector<Affine> order_of_copies() const {
    std::vector<const Site*> sites;
    for (const Site& site : sites_) {
      if (site.inames.intersects(outer_)) sites.push_back(&site);
    }
    const bool is_written =
        std::any_of(sites.begin(), sites.end(), [](const Site* site) { return site->is_write; });
    std::vector<Affine> order;
    NameSet ordered;
    for (const Origin& loop : users_[0]->origin) {
      if (!is_written) break;
      const NameSet pinned = elements_.pinned_by(sites, ordered);
      if (pinned.includes(outer_)) break;
      if (!loop.value.mentions_any(loops_ - pinned) && loop.value.mentions_any(loops_ - outer_))
        continue;
      ordered |= order.emplace_back(outer_part(loop.value)).variables();
      if (order.back() != loop.value) break;
    }
    for (const Name iname : is_written ? outer_ - elements_.pinned_by(sites, ordered) : NameSet()) {
      refuse(fmt::format("'{}' cannot be buffered inside '{}': its iterations may share elements, "
                         "and would touch them in another order",
                         array_.name, iname),
             {.fix = fmt::format("add '{}' to the buffer's inames", iname)});
    }
    const Kernel expanded = expand_rules(kernel_);
    for (const Name iname : NestingOrder(expanded).sorted(outer_ - ordered))
      order.emplace_back(iname);
    return order;
  }

  void redirect() {
    size_t next = 0;
    result_ =
        rewrite_occurrences(kernel_, {array_.name}, [&](const Expr& node, const Occurrence& place) {
          if (!is_selected(place)) return Expr();
          return lanes_->access(buffer_, footprint_->position_of(node->operands, reaches_[next++]));
        });
  }

  [[nodiscard]] std::vector<Iname> loops_for(const Kernel& kernel, std::string_view purpose) const {
    std::vector<Iname> stems;
    for (size_t i = 0; i < footprint_->indices().size(); ++i) {
      const Name axis = i < array_.axes.size() ? array_.axes[i].name : Name();
      const std::string label = axis.empty() ? std::to_string(i) : axis.str();
      stems.push_back(
          {fmt::format("{}_{}_{}", array_.name, purpose, label), {}, options_.default_tag});
    }
    return name_axes(kernel, *footprint_, stems);
  }

  [[nodiscard]] Expr in_array() const {
    std::vector<Expr> indices;
    for (const Affine& index : footprint_->indices()) indices.push_back(to_expr(index));
    return indices.empty() ? Expr::variable(array_.name) : Expr::subscript(array_.name, indices);
  }

  [[nodiscard]] Expr in_buffer() const {
    return lanes_->access(buffer_, position_variables(*footprint_));
  }

  /// Adds `target = value` over `region`, after the writers of what it reads beside the array.
  Statement copy(std::string_view purpose, const Expr& target, const Expr& value,
                 const Region& region) {
    Statement statement{
        .name = result_.fresh_statement_id(fmt::format("{}_{}", purpose, array_.name)),
        .targets = {target},
        .value = value,
        .within = outer_,
        .dependencies_are_final = true,
        .origin = origin_,
        .span = users_[0]->span};
    NameSet reads = free_names(expand_rules(value, kernel_.rules)) | free_names(region.condition) |
                    poly::variables_of(region.constraints) | spaces_.bounding_temporaries(outer_);
    statement.predicates =
        guards_of_bounds(elements_, reads & spaces_.bounding_temporaries(loops_), reaches_);
    for (const Expr& predicate : statement.predicates) reads |= free_names(predicate);
    for (const Name name : reads - NameSet{array_.name, buffer_}) {
      if (name.str().starts_with('@') || outer_.contains(name)) continue;
      require_variable(kernel_, name);
      for (const Statement* writer : elements_.writers(name))
        statement.depends_on.insert(writer->name);
    }
    loop_over(result_, statement, *footprint_, region, loops_for(result_, purpose), known_);
    require_to_run_with(result_, statement, outer_, spaces_, reaches_);
    return statement;
  }

  void add_init() {
    const Expr value =
        options_.init ? substitute(options_.init, {{"base", in_array()}}) : in_array();
    const Region region = readable_region(kernel_, spaces_, *footprint_, reaches_, value, known_,
                                          options_.fetch_bounding_box);
    Statement init = copy("init", in_buffer(), value, region);
    init_ = init.name;
    result_.statements.replace(users_[0]->name,
                               {std::move(init), result_.statements.at(users_[0]->name)});
    add_dependencies(result_, user_ids(), {init_});
  }

  void add_store() {
    const NameMap<Expr> places{{"base", in_array()}, {"buffer", in_buffer()}};
    const Expr value = options_.store ? substitute(options_.store, places) : in_buffer();
    Region region{hull_over_axes(*footprint_, false)};
    region.condition = footprint_->exact_condition(writes_, region.constraints & known_, false);
    Statement store = copy("store", in_array(), value, region);
    store_ = store.name;
    store.depends_on |= user_ids();
    const Name last = users_.back()->name;
    result_.statements.replace(last, {result_.statements.at(last), std::move(store)});
  }

  [[nodiscard]] NameSet user_ids() const {
    std::vector<Name> ids;
    for (const Statement* user : users_) ids.push_back(user->name);
    return NameSet(std::move(ids));
  }

  /// Barriers and the array's other users must keep to their side of the copies.
  void order_against_others() {
    NameSet before;
    NameSet after;
    for (const Statement& other : kernel_.statements) {
      const auto found = others_.find(other.name);
      const bool conflicts = found != others_.end() && (found->second || !writes_.empty());
      if (!conflicts && other.kind != Statement::Kind::Barrier) continue;
      bool precedes = false;
      bool follows = false;
      for (const Statement* user : users_) {
        precedes = precedes || user == &other || reachability_.leads_to(other, *user);
        follows = follows || user == &other || reachability_.leads_to(*user, other);
      }
      const NameSet shared = (other.within & loops_) - outer_;
      if (!(precedes && follows) &&
          (conflicts ? shared : sequential_inames(kernel_, shared)).empty()) {
        if (precedes || follows) (precedes ? before : after).insert(other.name);
      } else if (conflicts) {
        refuse(fmt::format("'{}' cannot be buffered: statement '{}' touches it while the buffer "
                           "is in use",
                           array_.name, other.name),
               {.span = other.span, .fix = "include that statement in within="});
      }
    }
    if (!init_.empty()) add_dependencies(result_, {init_}, before);
    if (!store_.empty()) add_dependencies(result_, after, {store_});
  }

  const Kernel& kernel_;
  const Variable& array_;
  NameSet sweep_;
  const BufferOptions& options_;
  IterationSpaces spaces_;
  Elements elements_;
  Reachability reachability_;

  std::vector<Reach> reaches_;
  std::vector<Reach> writes_;
  std::vector<Site> sites_;  ///< Of all accesses, selected or not.
  std::vector<const Statement*> users_;
  NameMap<bool> others_;  ///< The statements with unselected accesses, and whether they write.
  NameSet loops_;         ///< Around any of the accesses.

  bool first_user_reads_ = false;

  NameSet outer_;
  std::optional<Footprint> footprint_;
  std::optional<LaneAxes> lanes_;
  Conjunction known_;
  std::vector<Origin> origin_;
  Name buffer_;
  Name init_;
  Name store_;
  Kernel result_;
};

}  // namespace

Kernel buffer_array(const Kernel& kernel, Name array, const std::vector<Name>& sweep,
                    const BufferOptions& options) {
  for (const Name iname : sweep) require_iname(kernel, iname);
  if (options.space == AddressSpace::Constant) refuse("a kernel cannot write to constant memory");
  return BufferBuilder(kernel, require_variable(kernel, array), sweep, options).run();
}

}  // namespace polyloom
