#pragma once

#include "count/census.hpp"

namespace polyloom::counting {

/// The subscripts of a transfer, as far as sets can hold them.
[[nodiscard]] Site site_of(const Census& census, const Work& work, const Work::Transfer& transfer);

/// How many elements further an access lands when `iname` grows by 1 and the other inames stay.
/// Null if that varies or depends on data.
[[nodiscard]] Expr stride_along(const Census& census, const Site& site, Name iname);

/// The value of a sum of products of parameters; nothing for any other expression.
[[nodiscard]] std::optional<Count> count_of_size(const Expr& size);

}  // namespace polyloom::counting
