#include "gemm/fast/units.hpp"

namespace polyloom::gemm {

std::string combination(std::initializer_list<std::pair<int64_t, std::string_view>> terms) {
  std::vector<std::string> summands;
  for (const auto& [factor, term] : terms) {
    if (factor == 0 || term == "0") continue;
    summands.push_back(factor == 1 ? std::string(term) : fmt::format("{}*({})", factor, term));
  }
  return summands.empty() ? "0" : join(summands, " + ");
}

std::string only_if(std::vector<std::string> conditions) {
  std::erase(conditions, "");
  return conditions.empty() ? "" : ", if=" + join(conditions, " and ");
}

}  // namespace polyloom::gemm
