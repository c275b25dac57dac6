#include <algorithm>
#include <unordered_set>

#include "create/steps.hpp"
#include "support/text.hpp"

namespace polyloom::create {
namespace {

class IdResolver {
 public:
  IdResolver(const Kernel& kernel, const Drafts& drafts) : kernel_(kernel), drafts_(drafts) {}

  const std::vector<Name>& matching(Name pattern, const Statement& user) {
    if (matches_.empty()) {
      for (const StatementDraft& draft : drafts_)
        matches_[draft.statement.name] = {draft.statement.name};
    }
    const auto [entry, is_new] = matches_.try_emplace(pattern);
    if (is_new && is_glob(pattern.str()))
      entry->second = selected({Match::Kind::Id, {pattern.str()}});
    if (entry->second.empty() && kernel_.options.check_dep_resolution) {
      throw Error(ErrorKind::General, fmt::format("no statement has the id '{}'", pattern),
                  {.span = user.span, .fix = suggest(pattern, selected({}))});
    }
    return entry->second;
  }

  [[nodiscard]] std::vector<Name> matching(const Match& query, const Statement& user) const {
    std::vector<Name> ids = selected(query);
    if (ids.empty() && kernel_.options.check_dep_resolution) {
      throw Error(ErrorKind::General,
                  fmt::format("a query of statement '{}' matches nothing", user.name),
                  {.span = user.span});
    }
    std::erase(ids, user.name);
    return ids;
  }

 private:
  [[nodiscard]] std::vector<Name> selected(const Match& match) const {
    std::vector<Name> ids;
    for (const StatementDraft& draft : drafts_) {
      if (match.matches(kernel_, draft.statement)) ids.push_back(draft.statement.name);
    }
    return ids;
  }

  const Kernel& kernel_;
  const Drafts& drafts_;
  NameMap<std::vector<Name>> matches_;
};

void resolve_prerequisites(IdResolver& resolver, StatementDraft& draft) {
  Statement& statement = draft.statement;
  std::vector<Name> ids;
  for (const Name pattern : statement.depends_on) {
    for (const Name id : resolver.matching(pattern, statement)) {
      if (id != statement.name || id == pattern) ids.push_back(id);
    }
  }
  for (const Match& query : draft.dependency_queries) {
    for (const Name id : resolver.matching(query, statement)) ids.push_back(id);
  }
  statement.depends_on = NameSet(std::move(ids));
}

void resolve_no_sync(IdResolver& resolver, StatementDraft& draft) {
  Statement& statement = draft.statement;
  std::vector<NoSync> entries;
  for (const auto& [pattern, scope] : statement.no_sync_with) {
    for (const Name id : resolver.matching(pattern, statement)) entries.push_back({id, scope});
  }
  for (const auto& [query, scope] : draft.no_sync_queries) {
    for (const Name id : resolver.matching(query, statement)) entries.push_back({id, scope});
  }
  std::sort(entries.begin(), entries.end(), [](const NoSync& a, const NoSync& b) {
    return std::pair(a.statement, a.scope) < std::pair(b.statement, b.scope);
  });
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
  statement.no_sync_with = std::move(entries);
}

}  // namespace

void assign_ids(Drafts& drafts) {
  std::unordered_set<Name, NameHash> taken(drafts.size());
  for (const StatementDraft& draft : drafts) {
    const Statement& statement = draft.statement;
    if (statement.name.empty() || taken.insert(statement.name).second) continue;
    throw Error(ErrorKind::General, fmt::format("two statements have the id '{}'", statement.name),
                {.span = statement.span, .fix = "use 'id_prefix' to have them numbered"});
  }
  const Name default_prefix = "insn";
  NameMap<size_t> next_suffix;
  for (StatementDraft& draft : drafts) {
    if (!draft.statement.name.empty()) continue;
    const Name prefix = draft.id_prefix.empty() ? default_prefix : draft.id_prefix;
    Name id = prefix;
    while (!taken.insert(id).second) id = fmt::format("{}_{}", prefix.str(), next_suffix[prefix]++);
    draft.statement.name = id;
  }
}

void resolve_dependencies(const Kernel& kernel, Drafts& drafts) {
  IdResolver resolver(kernel, drafts);
  for (StatementDraft& draft : drafts) {
    resolve_prerequisites(resolver, draft);
    resolve_no_sync(resolver, draft);
  }
}

void chain_statements(Drafts& drafts) {
  for (size_t i = 0; i < drafts.size(); ++i) {
    if (i > 0) drafts[i].statement.depends_on.insert(drafts[i - 1].statement.name);
    drafts[i].statement.dependencies_are_final = true;
  }
}

void depend_on_sole_writers(Drafts& drafts, const std::vector<Uses>& uses, const Writers& writers,
                            const NameMap<NameSet>& bounds) {
  for (size_t i = 0; i < drafts.size(); ++i) {
    Statement& statement = drafts[i].statement;
    std::vector<Name> ids = statement.depends_on.list();
    const auto need = [&](Name variable) {
      const auto found = writers.find(variable);
      if (found == writers.end() || found->second.size() != 1 || found->second[0] == i) return;
      ids.push_back(drafts[found->second[0]].statement.name);
    };
    if (!statement.dependencies_are_final) {
      for (const Expr& access : uses[i].reads) need(access->name);
    }
    for (const Name iname : bounds.empty() ? NameSet() : statement.within | uses[i].bound) {
      const auto found = bounds.find(iname);
      if (found != bounds.end()) std::for_each(found->second.begin(), found->second.end(), need);
    }
    statement.depends_on = NameSet(std::move(ids));
  }
}

}  // namespace polyloom::create
