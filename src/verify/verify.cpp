#include "polyloom/verify.hpp"

#include <algorithm>
#include <unordered_set>

#include "schedule/preprocess.hpp"
#include "support/text.hpp"
#include "transform/inline_callees.hpp"
#include "verify/callee_parts.hpp"
#include "verify/check.hpp"
#include "verify/typed_inputs.hpp"

namespace polyloom {
namespace {

std::string table_of(const std::vector<AccessReport>& accesses) {
  using Row = std::array<std::string, 5>;
  std::vector<Row> rows{{"statement", "", "access", "order", "bounds"}};
  for (const AccessReport& report : accesses) {
    rows.push_back({report.statement.str(), report.is_write ? "writes" : "reads",
                    to_string(report.access), to_string(report.order), to_string(report.bounds)});
  }
  std::array<size_t, 4> widths{};
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) text += fmt::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + "\n";
  }
  return text;
}

}  // namespace

Verdict Verification::verdict() const {
  Verdict worst = Verdict::Proved;
  for (const AccessReport& report : accesses)
    worst = std::max({worst, report.order, report.bounds});
  return worst;
}

Verification verify(const Program& program, Name entrypoint) {
  Program typed = program;
  typed.kernels.put(
      with_typed_inputs(program.entrypoint(entrypoint), inline_callees(program, entrypoint)));
  Verification verification = verify_schedule(linearize(preprocess_finally(typed, entrypoint)));
  if (verification.is_accepted) check_callee_parts(typed, entrypoint, verification.requirements);
  return verification;
}

std::string to_string(Verdict verdict) {
  if (verdict == Verdict::Proved) return "proved";
  return verdict == Verdict::Unknown ? "unknown" : "violated";
}

std::string to_string(const Verification& verification) {
  std::string text = table_of(verification.accesses);
  std::unordered_set<std::string> said;
  for (const AccessReport& report : verification.accesses) {
    for (const std::string& explanation : report.explanations) {
      if (said.insert(explanation).second) text += "\n" + explanation + "\n";
    }
  }
  if (!verification.requirements.empty()) text += "\n";
  for (const Requirement& requirement : verification.requirements) {
    text += fmt::format("each call checks {}\n", requirement.description);
  }
  return text + fmt::format("\nverdict: {}{}", to_string(verification.verdict()),
                            verification.is_accepted ? "" : "; no code is generated");
}

}  // namespace polyloom
