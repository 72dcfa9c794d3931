// The inputs and outputs of an imported program, and their names.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_PORTS_H_
#define GRAFT_IR_FORMATS_STABLEHLO_PORTS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "graft/ir/builder.h"
#include "graft/ir/formats/stablehlo/size_arithmetic.h"
#include "graft/ir/formats/stablehlo/syntax.h"

namespace graft::stablehlo {

// The entry point of a symbolic export names nothing. The user's names turn up
// only in the function that it calls, so they serve a second import.
struct LateNames {
  bool empty() const { return inputs.empty() && symbols.empty(); }
  // Takes the names from `callee`, which is called with `arguments`.
  void Learn(const OpNode& callee, absl::Span<const Value> arguments,
             const FileNode& tree, SizeArithmetic& sizes);

  std::map<int, std::string> inputs;           // By position.
  std::map<std::string, std::string> symbols;  // By the name that Graft gave.
};

// True for an export for several platforms.
bool HasPlatformIndex(const OpNode& function);

// Returns the values of the entry point's arguments. Each `?` is a new symbol,
// such as arg1_0 for the first axis of the second input. The platform's index
// is no input, but the constant 0.
std::vector<Value> AddInputs(const OpNode& entry, const FileNode& tree,
                             const LateNames& names, Builder& b);
// `attributes` is the function's res_attrs, or null.
void AddOutputs(absl::Span<const Value> outputs,
                const AttributeNode* attributes, Builder& b);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_PORTS_H_
