#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyloom/affine.hpp"
#include "polyloom/expr.hpp"
#include "polyloom/tag.hpp"

namespace polyloom {

/// Who synchronizes, or which memory: one group's, or the whole device's. Only a barrier has the
/// scope `SubGroup`: the lanes of a group that differ in `l.0` alone.
enum class Scope : uint8_t { Local, Global, Any, SubGroup };

/// How an assignment moves its data. It changes no result, and a target that lacks the instruction
/// assigns as usual.
enum class Transfer : uint8_t {
  Plain,
  Async,      ///< Each lane copies from global to local memory, and goes on meanwhile.
  Bulk,       ///< The same for whole runs of elements, in either direction.
  Streaming,  ///< The store bypasses the caches.
};

enum class Atomicity : uint8_t { None, Update, Init };

struct NoSync {
  Name statement;
  Scope scope = Scope::Any;
  friend bool operator==(const NoSync&, const NoSync&) = default;
};

/// The value that a loop of the untransformed kernel has, in terms of the present inames.
struct Origin {
  Name iname;
  Affine value;
  friend bool operator==(const Origin&, const Origin&) = default;
};

/// Runs once for each point of the inames `within` at which its predicates hold.
struct Statement {
  enum class Kind : uint8_t {
    Assign,   ///< `targets = value`. A call or reduction may have no target, or several.
    Barrier,  ///< `... lbarrier` or `... gbarrier`, by `barrier_scope`.
    NoOp,     ///< `... nop`
    Code,     ///< `code` in the target's language, which writes `targets` and reads `code_reads`.
  };

  Name name;  ///< Its id.
  Kind kind = Kind::Assign;
  std::vector<Expr> targets = {};
  Expr value = {};
  NameSet within = {};
  std::vector<Expr> predicates = {};  ///< Tested in order.

  /// These run first, in each iteration of the inames that they share with this statement.
  NameSet depends_on = {};
  bool dependencies_are_final = false;
  std::vector<NoSync> no_sync_with = {};
  NameSet groups = {};
  NameSet conflicts_with_groups = {};
  int priority = 0;
  Atomicity atomicity = Atomicity::None;
  Transfer transfer = Transfer::Plain;

  Scope barrier_scope = Scope::Local;
  Scope barrier_memory = Scope::Local;

  std::string code = {};
  NameSet code_reads = {};
  std::vector<std::pair<Name, Expr>> code_bindings = {};  ///< Integers that `code` may name.

  /// The loops around this statement in the untransformed kernel, outermost first. Verification
  /// holds a schedule to the order that they define, so whatever renames or reindexes a loop
  /// substitutes here too. Empty for a statement that a transformation added and vouches for.
  std::vector<Origin> origin = {};

  Tags tags = {};
  Span span = {};
  friend bool operator==(const Statement&, const Statement&) = default;
};

/// A macro: `name(parameters) := body`. Other names in the body bind where the rule is used.
struct Rule {
  Name name;
  std::vector<Name> parameters;
  Expr body;
  friend bool operator==(const Rule&, const Rule&) = default;
};

}  // namespace polyloom
