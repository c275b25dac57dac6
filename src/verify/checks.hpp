#pragma once

#include <vector>

#include "verify/survey.hpp"

namespace polyloom {

/// Throws if a statement writes what it may not, or uses an array or a hardware axis wrongly.
void check_structure(const Survey& survey);
/// Throws where a transfer, a shuffle or a matrix instruction is used as it cannot be.
void check_hardware_operations(const Survey& survey);

/// Finds reads of temporaries that no write can precede.
void check_definitions(Survey& survey);

/// Finds accesses outside their arrays. Returns the conditions under which the rest stay inside.
[[nodiscard]] std::vector<Requirement> check_bounds(Survey& survey);

// The rest take the accesses of one piece of storage.

/// Finds conflicting statements with no dependency between them.
void check_dependencies(Survey& survey, const Sites& sites);

/// Finds conflicting executions that the schedule leaves in no order.
void check_races(Survey& survey, const Sites& sites);

/// Finds executions that see or leave other values than in the untransformed kernel.
void check_kept_order(Survey& survey, const Sites& sites);

/// Whether the user answers for what different lanes and groups do with these accesses.
[[nodiscard]] bool is_race_waived(const Survey& survey, const Site& a, const Site& b);

}  // namespace polyloom
