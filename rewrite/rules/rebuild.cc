#include "graft/rewrite/rules/rebuild.h"

#include <utility>

namespace graft {

Value RebuildElementwise(const Op& op, std::vector<Value> operands,
                         Builder& builder) {
  OpSpec spec{op.opcode(), std::move(operands), op.attributes()};
  if (op.Has(kNeedsType)) {
    spec.types = {spec.operands[0].type().WithElement(op.result().element())};
  }
  return builder.Make(std::move(spec));
}

}  // namespace graft
