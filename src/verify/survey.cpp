#include "verify/survey.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/walk.hpp"
#include "poly/sets.hpp"

namespace polyloom {
namespace {

/// Whether two subscripts leave different remainders, as `2*i` and `2*j + 1` do.
bool are_interleaved(const Site& a, const Site& b) {
  if (&a == &b || !are_comparable(a, b)) return false;
  for (size_t axis = 0; axis < a.subscripts.size(); ++axis) {
    const Affine* first = a.affine_index(axis);
    const Affine* second = b.affine_index(axis);
    if (first == nullptr || second == nullptr || a.is_privatized(axis)) continue;
    const int64_t step = std::gcd(first->common_factor(), second->common_factor());
    if (step > 1 && (first->constant() % step - second->constant() % step) % step != 0) return true;
  }
  return false;
}

}  // namespace

std::vector<Sites> runs_of(
    const Sites& sites, const std::function<bool(const Statement&, const Statement&)>& are_parted) {
  std::vector<Sites> runs;
  for (const Site* site : sites) {
    if (runs.empty() || are_parted(*runs.back().back()->statement, *site->statement)) {
      runs.emplace_back();
    }
    runs.back().push_back(site);
  }
  return runs;
}

Set projected(const Set& set, const NameSet& variables) {
  Set result;
  for (const Conjunction& part : set) {
    const Set more = poly::project_out(part, variables);
    result.insert(result.end(), more.begin(), more.end());
  }
  return result;
}

bool are_nosync(const Site& a, const Site& b) {
  const Scope memory = a.variable->space == AddressSpace::Local ? Scope::Local : Scope::Global;
  const auto waives = [&](const Statement& statement, Name other) {
    const std::vector<NoSync>& entries = statement.no_sync_with;
    return std::any_of(entries.begin(), entries.end(), [&](const NoSync& entry) {
      return entry.statement == other && (entry.scope == Scope::Any || entry.scope == memory ||
                                          a.variable->space == AddressSpace::Private);
    });
  };
  return waives(*a.statement, b.statement->name) || waives(*b.statement, a.statement->name);
}

Survey::Survey(const Schedule& schedule, const IterationSpaces& known, Mode mode)
    : kernel(schedule.kernel),
      spaces(kernel, known),
      conflicts(kernel, spaces),
      elements(conflicts.elements()),
      meetings(kernel, spaces, conflicts),
      reachability(kernel),
      timeline(schedule),
      mode_(mode) {
  NameMap<size_t> numbers;
  for (const Statement* statement : timeline.statements()) {
    for (const Expr& target : statement->targets) {
      if (const Variable* variable = kernel.find_variable(accessed(target)->name)) {
        numbers.try_emplace(storage_of(*variable), numbers.size());
      }
    }
  }
  storages_.resize(numbers.size());
  for (const Statement* statement : timeline.statements()) {
    for (Access& access : accesses_of(kernel, spaces, *statement)) {
      const Variable* variable = kernel.find_variable(access.expr->name);
      const auto number = numbers.find(storage_of(*variable));
      if (number == numbers.end()) {
        sites_.push_back({std::move(access), variable});
      } else {
        sites_.push_back(elements.site_of(std::move(access)));
        storages_[number->second].push_back(&sites_.back());
      }
    }
  }
  std::erase_if(storages_, [](const Sites& sites) { return sites.empty(); });
}

bool Survey::search_pairs(
    const Sites& sites, const std::function<bool(const Site&, const Site&)>& is_last,
    const std::function<bool(const Statement&, const Statement&)>& matters) const {
  const auto is_violated = [&](const Site* site) {
    const auto found = findings_.find(site);
    return found != findings_.end() && found->second.order == Verdict::Violated;
  };
  for (const Sites& cell : cells_of(kernel, spaces, sites)) {
    Sites all;
    Sites writes;
    all.reserve(cell.size());
    writes.reserve(cell.size());
    for (const Site* later : cell) {
      all.push_back(later);
      if (later->is_write) writes.push_back(later);
      for (const Site* earlier : later->is_write ? all : writes) {
        if (matters && !matters(*earlier->statement, *later->statement)) continue;
        if (is_violated(earlier) && is_violated(later)) continue;
        if (!elements.obviously_disjoint(*earlier, *later) && !are_interleaved(*earlier, *later) &&
            is_last(*earlier, *later))
          return true;
      }
    }
  }
  return false;
}

void Survey::record(Aspect aspect, const Sites& sites, Verdict verdict,
                    const std::string& explanation) {
  for (const Site* site : sites) {
    AccessReport& report = findings_[site];
    Verdict& known = aspect == Aspect::Order ? report.order : report.bounds;
    if (known >= verdict) continue;
    known = verdict;
    report.explanations.push_back(explanation);
  }
}

void Survey::refuse(Aspect aspect, const Sites& sites, bool is_proved, const Error& error) {
  if (mode_ == Mode::Throw) throw error;
  is_accepted_ = false;
  record(aspect, sites, is_proved ? Verdict::Violated : Verdict::Unknown, error.what());
}

bool Survey::passes(const std::function<void()>& check) {
  const Mode mode = std::exchange(mode_, Mode::Throw);
  bool has_passed = true;
  try {
    check();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Race) throw;
    has_passed = false;
  }
  mode_ = mode;
  return has_passed;
}

void Survey::doubt(Aspect aspect, const Sites& sites, const std::string& explanation) {
  if (mode_ == Mode::Report) record(aspect, sites, Verdict::Unknown, explanation);
}

Verification Survey::report() const {
  Verification verification{{}, {}, is_accepted_};
  for (const Site& site : sites_) {
    const auto found = findings_.find(&site);
    AccessReport report = found == findings_.end() ? AccessReport{} : found->second;
    report.statement = site.statement->name;
    report.access = site.expr;
    report.is_write = site.is_write;
    verification.accesses.push_back(std::move(report));
  }
  return verification;
}

}  // namespace polyloom
