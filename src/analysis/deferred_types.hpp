#pragma once

#include "polyloom/kernel.hpp"

/// A transformation may add storage before the call has given the types. Tags then tell inference
/// which type that storage would have been declared with.
namespace polyloom {

/// Gives `copy` the type that `original` has, or will have.
void share_type(Variable& copy, const Variable& original);

/// Whether `variable` is still waiting for the type of another.
[[nodiscard]] bool awaits_shared_type(const Variable& variable);

/// Keeps `variable` sharing its type with a variable that gets one of the new `names`.
void follow_renaming(Variable& variable, const NameMap<Name>& names);

/// For each untyped temporary that shares a type, the variable that decides it.
[[nodiscard]] NameMap<Name> type_owners(const Kernel& kernel);

/// Says that `variable`, if it has no type yet, holds partial results of `reduction`.
void mark_accumulator(Variable& variable, Name reduction);

/// The type that `variable` needs for values of `type`: wider only if it is an accumulator.
[[nodiscard]] DType type_to_hold(const Variable& variable, const DType& type);

/// The type in which `reduction` keeps its partial results, if its result has `type`.
[[nodiscard]] DType working_type(Name reduction, const DType& type);

/// Finishes the deferred types among the variables that had none in `before`.
void settle_deferred_types(Kernel& kernel, const Table<Variable>& before);

}  // namespace polyloom
