// What is known of each kind of op. The rows are in ops.inc and
// elementwise_ops.inc.

#ifndef GRAFT_IR_OP_TABLE_H_
#define GRAFT_IR_OP_TABLE_H_

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graft/ir/element_type.h"

namespace graft {

enum class Opcode : uint8_t {
#define GRAFT_ELEMENTWISE(Name, ...) k##Name,
#define GRAFT_OP(Name, ...) k##Name,
#include "graft/ir/elementwise_ops.inc"
#include "graft/ir/ops.inc"
#undef GRAFT_ELEMENTWISE
#undef GRAFT_OP
};

using Traits = uint32_t;
inline constexpr Traits kElementwise = 1 << 0;
inline constexpr Traits kCommutative = 1 << 1;
// Has an expansion, so backends never see it.
inline constexpr Traits kComposite = 1 << 2;
// Takes many cycles, so it is not worth recomputing.
inline constexpr Traits kCostly = 1 << 3;
// Each result element is a copy of an operand's element.
inline constexpr Traits kMovesData = 1 << 4;
// The result's type can't be inferred and must be given.
inline constexpr Traits kNeedsType = 1 << 5;
// Never removed, merged, folded or reordered.
inline constexpr Traits kHasEffects = 1 << 6;
// Removed if unused, but neither merged nor moved past an effect.
inline constexpr Traits kReadsMemory = 1 << 7;
// Removed if unused, but never merged.
inline constexpr Traits kAllocates = 1 << 8;
inline constexpr Traits kTerminator = 1 << 9;
inline constexpr Traits kLoop = 1 << 10;
// Its regions hold code of the same level as the op; see IsHostLevel.
inline constexpr Traits kControl = 1 << 11;
// Made only by the schedule pass, for one target.
inline constexpr Traits kScheduled = 1 << 12;
// Works on whole buffers, in BLAS or LAPACK.
inline constexpr Traits kLibraryCall = 1 << 13;
// How an elementwise result's type differs from the operands'.
inline constexpr Traits kYieldsBool = 1 << 14;
inline constexpr Traits kYieldsReal = 1 << 15;
inline constexpr Traits kYieldsComplex = 1 << 16;

struct AttributeSpec {
  enum Kind : uint8_t {
    kBool,
    kInt,
    kString,
    kInts,
    kStrings,
    kIndex,
    kIndexes,
    kTensor,
    // An Index, or a list of them, each a lone atom that the op declares.
    kVariable,
    kVariables,
  };

  absl::string_view name;
  Kind kind;
  // An optional attribute that is false, 0 or empty is dropped from the op.
  bool required;
  // The strings allowed, if not all are.
  std::vector<absl::string_view> choices;
};

struct CountRange {
  int least;
  int most;
};

struct OpInfo {
  const AttributeSpec* FindAttribute(absl::string_view attribute) const;
  bool Has(Traits any_of) const { return (traits & any_of) != 0; }

  Opcode opcode;
  absl::string_view name;      // "exponential"
  absl::string_view cpp_name;  // "Exp"
  CountRange operands;
  CountRange regions;
  Traits traits;
  TypeClasses operand_types;  // Of the rows of elementwise_ops.inc.
  std::vector<AttributeSpec> attributes;
};

const OpInfo& InfoOf(Opcode opcode);
// Null if there is no such op.
const OpInfo* FindOp(absl::string_view name);
absl::Span<const OpInfo> AllOps();

}  // namespace graft

#endif  // GRAFT_IR_OP_TABLE_H_
