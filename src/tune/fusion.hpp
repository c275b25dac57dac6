#pragma once

#include "tune/plan.hpp"

/// Steps that bring producers and consumers together, on any target.
namespace polyloom::tune {

/// Computes the elements of temporary arrays where they are read, if that is done about once each,
/// or costs less than a round trip through memory for an array of more than `cache_bytes`.
void inline_producers(Plan& plan, double cache_bytes);

/// Fuses neighbouring parallel loops that walk through more than `cache_bytes` of one array in
/// step, so that each part is used while it is in the cache.
void fuse_neighbours(Plan& plan, double cache_bytes);

}  // namespace polyloom::tune
