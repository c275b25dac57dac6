#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "analysis/conflicts.hpp"
#include "polyloom/schedule.hpp"

namespace polyloom {

/// Asynchronous copies that are waited for together, or a stage at a time.
struct CopyChannel {
  enum class Kind : uint8_t { Loads, BulkLoads, BulkStores };
  Kind kind = Kind::Loads;
  int64_t stages = 1;
  Scope scope = Scope::Local;  ///< The lanes that wait together.
  Name storage = {};           ///< Empty if it has stages: all such arrays share a channel.
  friend bool operator==(const CopyChannel&, const CopyChannel&) = default;
};

/// One stage of a channel, or all.
struct ChannelStage {
  size_t channel = 0;
  std::optional<Affine> stage = {};
  friend bool operator==(const ChannelStage&, const ChannelStage&) = default;
};

/// `access` without the terms of its indices that stay the same throughout the loops `inames`.
[[nodiscard]] Expr moving_part(const Expr& access, const NameSet& inames);

/// Which copies of a launch can be asynchronous, and which statements must wait for them.
class CopyChannels {
 public:
  struct Copy {
    ChannelStage place;  ///< Always one stage.
    const Site* local = nullptr;
    bool follows_writes = false;  ///< It is a bulk copy that has to see what lanes wrote before.
  };

  /// `spills` are the temporaries that are kept in global memory after all.
  CopyChannels(const Kernel& kernel, const IterationSpaces& spaces, const ScheduleNode& launch,
               const NameSet& spills, bool has_warps);

  std::vector<CopyChannel> channels;
  NameMap<Copy> copies;                       ///< By statement.
  NameMap<std::vector<ChannelStage>> awaits;  ///< What must be complete before each statement.

  /// Whether two loads may write one element in the same iteration of the loops `same`.
  [[nodiscard]] bool overlap(const Copy& a, const Copy& b, const NameSet& same) const;

 private:
  using SiteList = std::vector<const Site*>;
  struct Position {
    size_t number = 0;
    std::vector<Name> loops;
  };

  [[nodiscard]] std::vector<Name> common_loops(const Site& a, const Site& b) const;
  [[nodiscard]] size_t number_of(const Site& site) const;
  void number(const std::vector<ScheduleNode>& nodes, std::vector<Name>& loops);
  [[nodiscard]] const SiteList& sites_of(Name variable) const;
  [[nodiscard]] const Site& side_of(const Statement& copy, AddressSpace space) const;
  [[nodiscard]] bool may_precede(const Site& first, const Site& second,
                                 const std::optional<ValuePairs>& unless_equal = {}) const;
  [[nodiscard]] bool can_be_asynchronous(const Statement& copy, const NameSet& spills) const;
  [[nodiscard]] std::optional<Affine> stage_of(const Site& site) const;
  [[nodiscard]] int64_t count_stages(const SiteList& local) const;
  [[nodiscard]] bool stays_in_warps(const Statement& copy) const;
  [[nodiscard]] bool follows_writes(const Site& local) const;
  void add_copy(const Statement& copy, bool has_warps);
  void await_before_overwriting_source(const Statement& copy, const Copy& added);
  void await(const Statement& statement, const ChannelStage& place);

  const Kernel& kernel_;
  Conflicts conflicts_;
  std::vector<const Statement*> statements_;
  NameMap<Position> positions_;
  std::deque<Site> sites_;
  NameMap<SiteList> by_storage_;  ///< Of the arrays that copies touch.
  NameSet asynchronous_;
};

}  // namespace polyloom
