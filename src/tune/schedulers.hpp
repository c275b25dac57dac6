#pragma once

#include "tune/plan.hpp"

/// Each gets a kernel without callees, and with no loop on a hardware axis. One that takes no step
/// notes why.
namespace polyloom::tune {

void schedule_for_cpu(Plan& plan);
void schedule_for_gpu(Plan& plan);

}  // namespace polyloom::tune
