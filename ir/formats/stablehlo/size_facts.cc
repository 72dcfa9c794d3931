#include "graft/ir/formats/stablehlo/size_facts.h"

#include <algorithm>
#include <cstddef>

namespace graft::stablehlo {
namespace {

// Each proof tries each fact, so only so many are kept.
constexpr size_t kMostFacts = 32;

const Atom* AsSymbol(const Index& index) {
  const Atom* atom = index.AsAtom();
  return atom != nullptr && atom->kind == Atom::kSymbol ? atom : nullptr;
}

}  // namespace

void SizeFacts::Learn(const Requirement& fact) {
  if (fact.kind == Requirement::kAtMost) {
    const Index slack = fact.b - fact.a;
    const Index variable = slack - slack.constant();
    if (ProveAtMost(0, slack)) return;
    if (const Atom* symbol = AsSymbol(variable)) {
      shifts_[symbol->name] = variable - slack.constant();
    } else if (non_negatives_.size() < kMostFacts) {
      non_negatives_.push_back(slack);
    }
    return;
  }
  // A size of k*n + c gives n by a division, whose remainder is asserted.
  const Atom* remainder = fact.a.AsAtom();
  if (remainder != nullptr && remainder->kind == Atom::kMod && fact.b == 0) {
    const int64_t offset = remainder->a.constant();
    LearnSpelling(remainder->a - offset,
                  FloorDiv(remainder->a, remainder->b) * remainder->b - offset);
  } else if (const Atom* symbol = AsSymbol(fact.a);
             symbol != nullptr && !fact.b.Uses(symbol->name)) {
    LearnSpelling(fact.a, fact.b);
  }
}

void SizeFacts::LearnSpelling(const Index& size, const Index& spelling) {
  if (const Atom* symbol = AsSymbol(size)) {
    spellings_.emplace(symbol->name, spelling);
  }
}

bool SizeFacts::ProveAtMost(const Index& a, const Index& b) const {
  const Index slack = b - a;
  return ProveNonNegative(slack) ||
         ProveNonNegative(slack.Substitute(shifts_)) ||
         std::any_of(non_negatives_.begin(), non_negatives_.end(),
                     [&](const Index& known) {
                       return graft::ProveAtMost(known, slack);
                     });
}

Index SizeFacts::Min(const Index& a, const Index& b) const {
  return ProveAtMost(a, b) ? a : ProveAtMost(b, a) ? b : graft::Min(a, b);
}

Index SizeFacts::Max(const Index& a, const Index& b) const {
  return ProveAtMost(a, b) ? b : ProveAtMost(b, a) ? a : graft::Max(a, b);
}

Index SizeFacts::IsAtMost(const Index& a, const Index& b) const {
  if (ProveAtMost(a, b)) return 1;
  return Min(Max(b - a + 1, 0), 1);
}

Index SizeFacts::Compare(absl::string_view direction, const Index& a,
                         const Index& b) const {
  if (direction == "LE") return IsAtMost(a, b);
  if (direction == "LT") return IsAtMost(a + 1, b);
  if (direction == "GE") return IsAtMost(b, a);
  if (direction == "GT") return IsAtMost(b + 1, a);
  const Index is_equal = IsAtMost(a, b) * IsAtMost(b, a);
  return direction == "EQ" ? is_equal : 1 - is_equal;
}

}  // namespace graft::stablehlo
