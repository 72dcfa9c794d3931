// The ops on each element that are not simply elementwise.

#include <cstddef>

#include "graft/ir/interpreter/frame.h"

namespace graft::interpreter {
namespace {

// Bit i of the elements laid end to end. Memory is little-endian.
bool GetBit(const Tensor& x, int64_t i) {
  if (x.element() == ElementType::kBool) return x.GetInteger(i) != 0;
  return (x.As<uint8_t>()[i / 8] >> (i % 8) & 1) != 0;
}

void SetBit(Tensor& x, int64_t i) {
  if (x.element() == ElementType::kBool) return x.SetInteger(i, 1);
  x.As<uint8_t>()[i / 8] |= 1 << (i % 8);
}

}  // namespace

namespace run {

absl::Status MapRegion(const Op& op, Frame& frame) {
  const Data inputs = frame[op.operands()];
  GRAFT_ASSIGN_OR_RETURN(
      Tensor result,
      Tensor::Allocate(op.result().element(), inputs[0].tensor.dims()));
  for (int64_t i = 0; i < result.size(); ++i) {
    Data elements;
    for (const Datum& input : inputs) {
      elements.push_back({Tensor::IntegerScalar(input.tensor.element(), 0)});
      CopyElement(input.tensor, i, elements.back().tensor, 0);
    }
    GRAFT_ASSIGN_OR_RETURN(const Data mapped,
                           frame.Run(op.region(0), elements));
    CopyElement(mapped[0].tensor, 0, result, i);
  }
  return frame.Yield(op, std::move(result));
}

absl::Status Reinterpret(const Op& op, Frame& frame) {
  const Tensor& x = frame.Operand(op);
  GRAFT_ASSIGN_OR_RETURN(const auto dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Zeros(op.result().element(), dims));
  for (int64_t i = 0; i < x.size() * BitWidth(x.element()); ++i) {
    if (GetBit(x, i)) SetBit(result, i);
  }
  return frame.Yield(op, std::move(result));
}

}  // namespace run
}  // namespace graft::interpreter
