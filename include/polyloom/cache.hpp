#pragma once

#include <string>

namespace polyloom {

/// Whether compiled kernels are kept on disk. They are, unless $POLYLOOM_NO_CACHE is set.
[[nodiscard]] bool caching_enabled();
void set_caching_enabled(bool enabled);

/// $POLYLOOM_CACHE_DIR, or else "polyloom" in $XDG_CACHE_HOME or ~/.cache. Empty if none is set.
[[nodiscard]] std::string cache_folder();

/// Deletes every cached kernel. Running programs keep the ones that they have loaded.
void clear_cache();

}  // namespace polyloom
