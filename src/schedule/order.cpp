#include "schedule/order.hpp"

#include <algorithm>
#include <queue>

#include "analysis/nesting.hpp"
#include "schedule/groups.hpp"
#include "support/text.hpp"

namespace polyloom {
namespace {

/// A statement or a loop. Edges join items with the same parent.
struct Item {
  Name name;
  bool is_loop = false;
  size_t parent = 0;
  size_t depth = 0;
  size_t first_statement = 0;
  int priority = 0;
  std::vector<size_t> children = {};
  std::vector<size_t> successors = {};
  size_t waiting_for = 0;
};

class StatementOrder {
 public:
  explicit StatementOrder(const Kernel& kernel) : kernel_(kernel), items_(1) {
    const NestingOrder nesting(kernel);
    std::unordered_map<NameSet, size_t, MemberHash> innermost_loops;
    for (size_t i = 0; i < kernel.statements.size(); ++i) {
      const Statement& statement = kernel.statements[i];
      const auto [loop, is_new] = innermost_loops.try_emplace(statement.within);
      if (is_new) loop->second = open_loops(nesting.sorted(sequential(statement.within)), i);
      statement_items_.push_back(add_item(statement.name, false, loop->second, i));
      for (size_t at = statement_items_.back(); at != 0; at = items_[at].parent) {
        const bool is_first = items_[at].first_statement == i;
        if (is_first || statement.priority > items_[at].priority) {
          items_[at].priority = statement.priority;
        }
      }
    }
    for (size_t i = 0; i < kernel.statements.size(); ++i) {
      for (const Name id : kernel.statements[i].depends_on) {
        const size_t before = kernel.statements.position(id);
        if (before == kernel.statements.size() || before == i) continue;
        const auto [from, to] = siblings_around(before, i);
        items_[from].successors.push_back(to);
        ++items_[to].waiting_for;
      }
    }
  }

  std::vector<ScheduleNode> body_of(size_t loop) {
    const auto later = [&](size_t a, size_t b) {
      return std::pair(items_[b].priority, a) > std::pair(items_[a].priority, b);
    };
    std::priority_queue<size_t, std::vector<size_t>, decltype(later)> ready(later);
    for (const size_t child : items_[loop].children) {
      if (items_[child].waiting_for == 0) ready.push(child);
    }
    std::vector<ScheduleNode> body;
    while (!ready.empty()) {
      const size_t next = ready.top();
      ready.pop();
      body.push_back(node_of(next));
      for (const size_t successor : items_[next].successors) {
        if (--items_[successor].waiting_for == 0) ready.push(successor);
      }
    }
    if (body.size() != items_[loop].children.size()) refuse_cycle(loop);
    return body;
  }

 private:
  [[nodiscard]] NameSet sequential(const NameSet& inames) const {
    NameSet result = inames;
    for (const Name iname : inames) {
      if (kernel_.inames.at(iname).tag.is_concurrent()) result.erase(iname);
    }
    return result;
  }

  size_t add_item(Name name, bool is_loop, size_t parent, size_t statement) {
    items_[parent].children.push_back(items_.size());
    items_.push_back({name, is_loop, parent, items_[parent].depth + 1, statement});
    return items_.size() - 1;
  }

  size_t open_loops(const std::vector<Name>& inames, size_t statement) {
    size_t parent = 0;
    for (const Name iname : inames) {
      const auto [loop, is_new] = loop_items_.try_emplace(iname);
      if (is_new) loop->second = add_item(iname, true, parent, statement);
      if (items_[loop->second].parent != parent) refuse_overlap(loop->second, statement);
      parent = loop->second;
    }
    return parent;
  }

  [[nodiscard]] std::pair<size_t, size_t> siblings_around(size_t first, size_t second) const {
    size_t a = statement_items_[first];
    size_t b = statement_items_[second];
    while (items_[a].parent != items_[b].parent) {
      size_t& deeper = items_[a].depth > items_[b].depth ? a : b;
      deeper = items_[deeper].parent;
    }
    return {a, b};
  }

  ScheduleNode node_of(size_t at) {
    const Item& item = items_[at];
    if (item.is_loop) return {ScheduleNode::Kind::Loop, item.name, body_of(at)};
    const Statement& statement = kernel_.statements[item.first_statement];
    if (statement.kind != Statement::Kind::Barrier) return {ScheduleNode::Kind::Run, item.name};
    return {ScheduleNode::Kind::Barrier,
            item.name,
            {},
            statement.barrier_scope,
            statement.barrier_memory};
  }

  [[noreturn]] void refuse_overlap(size_t loop, size_t statement) const {
    const Statement& first = kernel_.statements[items_[loop].first_statement];
    const Statement& second = kernel_.statements[statement];
    const Name iname = items_[loop].name;
    throw Error(
        ErrorKind::Unschedulable,
        fmt::format("loop '{}' would have to be opened twice, inside different loops", iname),
        {second.span,
         fmt::format("'{}' is within {}, but '{}' is within {}", second.name,
                     quoted_list(sequential(second.within).list()), first.name,
                     quoted_list(sequential(first.within).list())),
         fmt::format(R"(give one of them its own loop: duplicate_inames("{}", within="id:{}"))",
                     iname, second.name)});
  }

  [[noreturn]] void refuse_cycle(size_t loop) const {
    std::unordered_map<size_t, size_t> blocker;
    size_t at = 0;
    for (const size_t child : items_[loop].children) {
      if (items_[child].waiting_for == 0) continue;
      at = child;
      for (const size_t successor : items_[child].successors) blocker[successor] = child;
    }
    // After this many steps backwards, the walk is on a cycle.
    for (size_t step = 0; step < blocker.size(); ++step) at = blocker.at(at);
    constexpr size_t longest_shown = 12;
    std::vector<std::string> steps;
    Name cut_loop;
    for (const size_t start = at; steps.empty() || at != start; at = blocker.at(at)) {
      if (items_[at].is_loop) cut_loop = items_[at].name;
      steps.push_back(fmt::format("{}'{}'", items_[at].is_loop ? "loop " : "", items_[at].name));
    }
    steps.push_back(steps.front());
    if (steps.size() > longest_shown) {
      steps.resize(longest_shown);
      steps.emplace_back("...");
    }
    throw Error(ErrorKind::DependencyCycle,
                "the dependencies form a cycle: " + join(steps, " needs "),
                {kernel_.statements[items_[at].first_statement].span, "",
                 cut_loop.empty()
                     ? "use seq_dependencies=True, or {dep=*} on the statement that comes first"
                     : fmt::format("make two loops of '{}' with duplicate_inames", cut_loop)});
  }

  const Kernel& kernel_;
  std::vector<Item> items_;  ///< The first is the kernel itself.
  std::vector<size_t> statement_items_;
  NameMap<size_t> loop_items_;
};

}  // namespace

std::vector<ScheduleNode> order_statements(const Kernel& kernel) {
  return StatementOrder(keep_conflicting_groups_apart(kernel)).body_of(0);
}

}  // namespace polyloom
