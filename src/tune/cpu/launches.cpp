#include "tune/cpu/launches.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace polyloom::tune {
namespace {

/// The statements of a kernel, cut into the runs that become launches.
class Launches {
 public:
  struct Cut {
    NameSet before;
    NameSet after;
    std::vector<Name> within;
  };

  Launches(const Nests& nests, const NameSet& threaded) : nests_(nests), threaded_(threaded) {
    for (const Name loop : threaded) around_ |= NameSet(nests.path_to(loop));
    cut({});
  }

  std::vector<NameSet> runs;
  std::vector<Cut> cuts;

 private:
  void cut(Name loop) {
    std::vector<NameSet> parts;
    bool is_open = false;
    for (const Loop::Item& item : nests_.body(loop)) {
      // Reductions may share a loop, but each runs with its statement.
      if (item.is_loop && nests_.loop(item.name).is_reduced) continue;
      const bool stands_alone = item.is_loop && around_.contains(item.name);
      const NameSet statements = nests_.statements_of(item);
      if (stands_alone || !is_open) parts.emplace_back();
      parts.back() |= statements;
      if (stands_alone && !threaded_.contains(item.name)) {
        cut(item.name);
      } else {
        if (stands_alone || !is_open) runs.emplace_back();
        runs.back() |= statements;
      }
      is_open = !stands_alone;
    }
    for (size_t i = 1; i < parts.size(); ++i)
      cuts.push_back({parts[i - 1], parts[i], nests_.path_to(loop)});
  }

  const Nests& nests_;
  const NameSet& threaded_;
  NameSet around_;
};

}  // namespace

void share_temporaries(Plan& plan, const Nests& nests, const NameSet& threaded) {
  const Kernel& kernel = nests.kernel();
  const Launches launches(nests, threaded);
  NameMap<std::vector<const NameSet*>> users;
  for (const NameSet& run : launches.runs) {
    NameSet names;
    for (const Name id : run)
      names |= read_names(kernel.statements.at(id)) | written_names(kernel.statements.at(id));
    for (const Name name : names) users[name].push_back(&run);
  }
  std::vector<Name> shared;
  for (const Variable& temporary : kernel.temporaries) {
    const std::vector<const NameSet*>& runs = users[temporary.name];
    if (runs.empty() || !temporary.initializer.empty() || temporary.space == AddressSpace::Global)
      continue;
    // It must also be set anew in each launch, and by each thread.
    const auto carries_it = [&](Name loop) {
      const std::vector<Name> path = nests.path_to(loop);
      return std::any_of(path.begin(), path.end(), [&](Name outer) {
        return nests.loop(outer).statements.intersects(*runs.front()) &&
               !nests.private_to(temporary.name).contains(outer) &&
               std::any_of(nests.dependences().begin(), nests.dependences().end(),
                           [&](const Dependence& each) {
                             return each.variable == temporary.name && each.carrier == outer;
                           });
      });
    };
    if (runs.size() > 1 || std::any_of(threaded.begin(), threaded.end(), carries_it))
      shared.push_back(temporary.name);
  }
  if (!shared.empty()) plan.apply("set_temporary_address_space", {listed(shared), "global"});
}

void separate_launches(Plan& plan, const Nests& nests, const NameSet& threaded) {
  // Packing has added statements, which go with those that they serve.
  NameMap<NameSet> helpers;
  for (const Statement& statement : plan.kernel().statements) {
    for (const Name id : statement.depends_on) {
      if (!nests.kernel().statements.contains(id)) helpers[statement.name].insert(id);
    }
  }
  for (Launches::Cut& cut : Launches(nests, threaded).cuts) {
    for (const Name id : NameSet(cut.after)) cut.after |= helpers[id];
    Keywords options;
    if (!cut.within.empty()) options.emplace_back("within_inames", listed(cut.within));
    plan.apply("add_barrier", {matching(cut.before), matching(cut.after)}, std::move(options));
  }
}

}  // namespace polyloom::tune
