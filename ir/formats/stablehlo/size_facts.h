// What a program's shape assertions say, and arithmetic that profits from it.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_SIZE_FACTS_H_
#define GRAFT_IR_FORMATS_STABLEHLO_SIZE_FACTS_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "graft/ir/index.h"
#include "graft/ir/module.h"

namespace graft::stablehlo {

class SizeFacts {
 public:
  // Of kind kEqual or kAtMost, which the caller makes a requirement.
  void Learn(const Requirement& fact);

  // Some inputs' dimensions in terms of others, as the program's own shape
  // arithmetic will spell them.
  const Substitution& spellings() const { return spellings_; }

  bool ProveAtMost(const Index& a, const Index& b) const;
  Index Min(const Index& a, const Index& b) const;
  Index Max(const Index& a, const Index& b) const;
  // 1 if the comparison holds, and otherwise 0. `direction` is as in compare.
  Index Compare(absl::string_view direction, const Index& a,
                const Index& b) const;

 private:
  Index IsAtMost(const Index& a, const Index& b) const;
  void LearnSpelling(const Index& size, const Index& spelling);

  // Takes each symbol with a known least value to itself plus that value.
  Substitution shifts_;
  std::vector<Index> non_negatives_;
  Substitution spellings_;
};

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_SIZE_FACTS_H_
