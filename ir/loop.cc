#include "graft/ir/loop.h"

#include <algorithm>

namespace graft {
namespace {

// In the order of LoopTag.
const std::vector<absl::string_view>& TagNames() {
  return InfoOf(Opcode::kLoop).FindAttribute("tags")->choices;
}

// The loop operand that a body's buffer argument stands for, or else null.
Value OperandBehind(Value argument) {
  if (argument.op() != nullptr) return {};
  const Op* loop = argument.block()->parent();
  if (loop == nullptr || !loop->Is(Opcode::kLoop) || !argument.type().is_buffer)
    return {};
  return loop->operand(argument.position());
}

// One step towards the root, or null at the root.
Value Underlying(Value buffer) {
  if (const Op* view = buffer.DefinedBy(Opcode::kView)) return view->operand(0);
  const Value operand = OperandBehind(buffer);
  return operand.type().is_buffer ? operand : Value();
}

}  // namespace

std::vector<Index> VariablesOf(absl::Span<const LoopDim> dims) {
  std::vector<Index> variables;
  for (const LoopDim& dim : dims) variables.push_back(dim.variable);
  return variables;
}

std::vector<Index> BoundsOf(absl::Span<const Index> at,
                            absl::Span<const Index> dims) {
  std::vector<Index> bounds;
  for (size_t d = 0; d < dims.size(); ++d) {
    bounds.insert(bounds.end(), {at[d], dims[d] - 1 - at[d]});
  }
  std::erase_if(bounds, ProveNonNegative);
  return bounds;
}

std::vector<Index> ExtentsOf(absl::Span<const LoopDim> dims) {
  std::vector<Index> extents;
  for (const LoopDim& dim : dims) extents.push_back(dim.upper());
  return extents;
}

Attributes LoopAttributes(Opcode opcode, absl::Span<const LoopDim> dims) {
  std::vector<Index> variables;
  std::vector<Index> steps;
  std::vector<std::string> iterators;
  std::vector<std::string> tags;
  bool has_steps = false;
  bool has_tags = false;
  for (const LoopDim& dim : dims) {
    variables.push_back(dim.variable);
    steps.push_back(dim.step);
    iterators.emplace_back(dim.is_parallel() ? "parallel" : "reduction");
    tags.emplace_back(TagNames()[static_cast<int>(dim.tag)]);
    has_steps |= dim.step != 1;
    has_tags |= dim.tag != LoopTag::kSerial;
  }
  Attributes attributes;
  attributes.Set("variables", std::move(variables));
  if (has_steps) attributes.Set("steps", std::move(steps));
  if (has_tags) attributes.Set("tags", std::move(tags));
  if (opcode == Opcode::kLoop)
    attributes.Set("iterators", std::move(iterators));
  return attributes;
}

std::vector<LoopDim> LoopView::dims() const {
  const Attributes& attributes = op_->attributes();
  const std::vector<Index>& steps = attributes.GetIndexes("steps");
  const std::vector<std::string>& iterators =
      attributes.GetStrings("iterators");
  const std::vector<std::string>& tags = attributes.GetStrings("tags");
  std::vector<LoopDim> dims;
  for (const Index& variable : attributes.GetIndexes("variables")) {
    const size_t i = dims.size();
    LoopDim& dim = dims.emplace_back(LoopDim{variable});
    if (op_->Is(Opcode::kFor) ||
        (!iterators.empty() && iterators[i] == "reduction")) {
      dim.iterator = Iterator::kReduction;
    }
    if (!steps.empty()) dim.step = steps[i];
    if (!tags.empty()) {
      const auto& names = TagNames();
      dim.tag = static_cast<LoopTag>(
          std::find(names.begin(), names.end(), tags[i]) - names.begin());
    }
  }
  return dims;
}

absl::Span<const Value> LoopView::buffers() const {
  const Attributes& attributes = op_->attributes();
  return absl::MakeConstSpan(op_->operands())
      .first(attributes.GetInt("inputs") + attributes.GetInt("outputs"));
}

absl::Span<const Value> LoopView::inputs() const {
  return buffers().first(op_->attributes().GetInt("inputs"));
}

absl::Span<const Value> LoopView::outputs() const {
  return buffers().subspan(inputs().size());
}

absl::Span<const Value> LoopView::initial_values() const {
  return absl::MakeConstSpan(op_->operands()).subspan(buffers().size());
}

Block* LoopView::combiner() const {
  return op_->num_regions() > 1 ? &op_->region(1) : nullptr;
}

Value RootBuffer(Value buffer) {
  while (const Value underlying = Underlying(buffer)) buffer = underlying;
  return buffer;
}

bool IsReadOnly(Value buffer) {
  for (; buffer; buffer = Underlying(buffer)) {
    if (buffer.DefinedBy(Opcode::kToBuffer) != nullptr) return true;
    if (OperandBehind(buffer) &&
        buffer.position() <
            buffer.block()->parent()->attributes().GetInt("inputs")) {
      return true;
    }
  }
  return false;
}

std::vector<Value> WrittenBuffers(const Op& op) {
  if (op.Is(Opcode::kStore) || op.Is(Opcode::kTrsm)) return {op.operand(1)};
  if (op.Is(Opcode::kGemm)) return {op.operand(2)};
  if (op.Has(kLibraryCall)) return op.operands();
  if (op.Is(Opcode::kSwap)) return op.operands();
  std::vector<Value> written;
  if (op.Is(Opcode::kLoop)) {
    for (const Value output : LoopView(op).outputs()) {
      if (output.type().is_buffer) written.push_back(output);
    }
  }
  return written;
}

}  // namespace graft
