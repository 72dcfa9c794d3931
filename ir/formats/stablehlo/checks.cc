#include "graft/ir/formats/stablehlo/checks.h"

#include <string>

#include "absl/strings/numbers.h"
#include "graft/ir/formats/stablehlo/conversions.h"
#include "graft/ir/status.h"

namespace graft::stablehlo {
namespace {

struct Form {
  absl::string_view kind;
  Check defaults;
};

const Form* FindForm(const OpNode& op) {
  static const Form kForms[] = {
      {"@check.expect_almost_eq", {Check::kWithinTolerance, 0, 0, 1e-3}},
      {"@check.expect_close", {Check::kWithinUlps, 0, 3}},
      {"@check.expect_eq", {Check::kEqual}},
      {"check.expect_almost_eq", {Check::kWithinTolerance, 0, 0, 1e-4}},
      {"check.expect_almost_eq_const", {Check::kWithinTolerance, 0, 0, 1e-4}},
      {"check.expect_close", {Check::kWithinUlps, 0, 1}},
      {"check.expect_eq", {Check::kEqual}},
      {"check.expect_eq_const", {Check::kEqual}},
  };
  const std::string kind = KindOf(op);
  for (const Form& form : kForms) {
    if (form.kind == kind) return &form;
  }
  return nullptr;
}

}  // namespace

bool IsCheck(const OpNode& op) { return FindForm(op) != nullptr; }

absl::StatusOr<Check> ReadCheck(const OpNode& op) {
  Check check = FindForm(op)->defaults;
  for (const AttributeNode& limit : op.attributes.items) {
    if ((limit.name == "tolerance" &&
         !absl::SimpleAtod(limit.text, &check.tolerance)) ||
        (limit.name == "min_ulp_difference" &&
         !absl::SimpleAtoi(limit.text, &check.least_ulps)) ||
        (limit.name == "max_ulp_difference" &&
         !absl::SimpleAtoi(limit.text, &check.most_ulps))) {
      return Invalid(limit.name, ": expected a number");
    }
  }
  return check;
}

}  // namespace graft::stablehlo
