#pragma once

#include "tune/nests.hpp"
#include "tune/plan.hpp"

namespace polyloom::tune {

/// Puts the temporaries whose values enter or leave the loops `threaded` in global memory.
void share_temporaries(Plan& plan, const Nests& nests, const NameSet& threaded);

/// Parts each of the loops `threaded` from its neighbours, so that it divides its own work evenly
/// and nothing else runs on every thread.
void separate_launches(Plan& plan, const Nests& nests, const NameSet& threaded);

}  // namespace polyloom::tune
