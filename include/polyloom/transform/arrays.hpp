#pragma once

#include <vector>

#include "polyloom/kernel.hpp"

namespace polyloom {

/// Lays arrays out anew. `tags` is as `with_axis_tags` reads it: "N0,N1" or "c,vec".
[[nodiscard]] Kernel tag_array_axes(const Kernel& kernel, const std::vector<Name>& arrays,
                                    std::string_view tags);

/// Tags can then refer to the axes by name, and `add_prefetch` names its loops after them.
[[nodiscard]] Kernel set_array_axis_names(const Kernel& kernel, const std::vector<Name>& arrays,
                                          const std::vector<Name>& names);

/// Replaces an axis by two, the faster one `count` long. The last block is padded to full length.
///
///     a[i, j]    ->    a[i, j // count, j % count]
///
/// In Fortran order, the faster axis is the first of the two.
[[nodiscard]] Kernel split_array_axis(const Kernel& kernel, const std::vector<Name>& arrays,
                                      int64_t axis, int64_t count,
                                      Variable::Order order = Variable::Order::C);

/// The inames that are the whole subscript of `array` on `axis` somewhere.
[[nodiscard]] NameSet inames_indexing(const Kernel& kernel, Name array, int64_t axis);

/// Rounds the stride of an axis up to a multiple of `multiple` elements.
[[nodiscard]] Kernel add_padding(const Kernel& kernel, Name array, int64_t axis, int64_t multiple);

/// The fewest steps along `axis` that can be padded to `multiple` elements with no more than the
/// fraction `allowed_waste` of padding.
[[nodiscard]] int64_t find_padding_multiple(const Kernel& kernel, Name array, int64_t axis,
                                            int64_t multiple, double allowed_waste = 0.1);

/// Gives the rows of each local temporary an odd length, so that a column spreads over all banks.
[[nodiscard]] Kernel add_padding_to_avoid_bank_conflicts(const Kernel& kernel);

/// Reads an array argument of one to three axes through an image.
[[nodiscard]] Kernel change_arg_to_image(const Kernel& kernel, Name argument);

/// Joins temporaries, or arguments, end to end along `axis`. Their other extents must be equal.
///
///     a[i] + b[i]    ->    joined[i] + joined[n + i]
[[nodiscard]] Kernel concatenate_arrays(const Kernel& kernel, const std::vector<Name>& arrays,
                                        Name joined = {}, int64_t axis = 0);

}  // namespace polyloom
