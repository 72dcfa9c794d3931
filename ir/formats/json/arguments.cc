#include "graft/ir/formats/json/arguments.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "graft/ir/formats/common/literal.h"
#include "graft/ir/tensor_ops.h"

namespace graft::formats {
namespace {

bool IsData(const Tree& arg) {
  return arg.kind != Tree::kString || arg.text == "inf" || arg.text == "-inf" ||
         arg.text == "nan" || absl::StartsWith(arg.text, "0x");
}

// The type that an argument has when nothing else decides.
ElementType NaturalType(const Tree& arg) {
  if (!IsData(arg)) return ElementType::kI64;
  if (arg.text == "true" || arg.text == "false") return ElementType::kBool;
  bool is_real = false;
  if (arg.is_leaf()) {
    absl::int128 integer = 0;
    is_real = !absl::SimpleAtoi(arg.text, &integer);
  }
  for (const Tree& item : arg.items) is_real |= IsFloat(NaturalType(item));
  return is_real ? ElementType::kF32 : ElementType::kI64;
}

class ArgumentReader {
 public:
  ArgumentReader(Scope& scope, absl::Span<const Tree> args, const OpSpec& op)
      : scope_(scope), args_(args), op_(op) {}

  absl::StatusOr<std::vector<Value>> Read() && {
    for (const Tree& arg : args_) {
      const Value* named =
          arg.kind == Tree::kString ? scope_.FindValue(arg.text) : nullptr;
      values_.push_back(named != nullptr ? *named : Value());
    }
    const ElementType common = CommonElement();
    for (size_t i = 0; i < args_.size(); ++i) {
      if (values_[i]) continue;
      const std::optional<Type> needed = NeededType(i);
      if (!needed && IsLoopOutput(i)) {
        return Fault(scope_.location(), args_[i], "an output that starts as ",
                     args_[i].Describe(), " needs the loop's 'type'");
      }
      const Type type = needed.value_or(Type::Scalar(common));
      GRAFT_ASSIGN_OR_RETURN(values_[i], ReadUnnamed(args_[i], type.element));
      if (!type.shape.is_scalar() && values_[i].type().is_scalar()) {
        values_[i] = scope_.builder().Full(type, values_[i]);
      }
      GRAFT_RETURN_IF_ERROR(scope_.builder().status());
    }
    return std::move(values_);
  }

 private:
  // One number can't tell the shape of the output that it fills.
  bool IsLoopOutput(size_t i) const {
    const auto position = static_cast<int64_t>(i);
    const int64_t first = op_.attributes.GetInt("inputs");
    return args_[i].kind == Tree::kWord && first >= 0 && position >= first &&
           position - first < op_.attributes.GetInt("outputs");
  }

  bool HoldsIndices(size_t i) const {
    switch (op_.opcode) {
      case Opcode::kDynamicSlice:
      case Opcode::kGather:
        return i >= 1;
      case Opcode::kDynamicUpdateSlice:
        return i >= 2;
      case Opcode::kScatter:
        return i == args_.size() / 2;
      default:
        return false;
    }
  }

  // That of the named arguments, or else the result's, or else their own.
  ElementType CommonElement() const {
    const size_t first = op_.opcode == Opcode::kSelect ? 1 : 0;
    for (size_t i = first; i < values_.size(); ++i) {
      if (values_[i] && op_.opcode != Opcode::kRng && !HoldsIndices(i))
        return values_[i].element();
    }
    const OpInfo& info = InfoOf(op_.opcode);
    const bool changes_type = op_.opcode == Opcode::kCompare ||
                              info.Has(kYieldsBool) ||
                              (info.Has(kElementwise) && info.Has(kNeedsType));
    if (!op_.types.empty() && !changes_type) {
      const ElementType result = op_.types.front().element;
      return info.Has(kYieldsComplex) ? RealPartOf(result) : result;
    }
    ElementType widest = ElementType::kBool;
    for (size_t i = first; i < args_.size(); ++i) {
      widest = std::max(widest, NaturalType(args_[i]));
    }
    return widest;
  }

  // For the operands that need not have the type of the others.
  std::optional<Type> NeededType(size_t i) const {
    const size_t count = args_.size();
    if (op_.opcode == Opcode::kSelect && i == 0) {
      return Type::Scalar(ElementType::kBool);
    }
    if (HoldsIndices(i)) return Type::Scalar(ElementType::kI64);
    if ((op_.opcode == Opcode::kReduce ||
         op_.opcode == Opcode::kReduceWindow) &&
        count > 1 && i >= count / 2) {
      return Type::Scalar(values_[i - count / 2].element());
    }
    if (op_.opcode == Opcode::kCall) {
      const Function* callee =
          scope_.builder().function().module().FindFunction(
              op_.attributes.GetString("callee"));
      if (i >= callee->inputs().size()) return std::nullopt;
      return Type::Scalar(callee->inputs()[i].element());
    }
    // A loop's last operands are the first values of its results.
    if (InfoOf(op_.opcode).Has(kLoop) && count - i <= op_.types.size()) {
      const Type& result = op_.types[op_.types.size() - (count - i)];
      return IsOpen(result) ? Type::Scalar(result.element) : result;
    }
    return std::nullopt;
  }

  absl::StatusOr<Value> ReadUnnamed(const Tree& arg, ElementType element) {
    Builder& builder = scope_.builder();
    if (IsData(arg)) {
      const Type any_shape{element, Shape::Unranked(Scope::kOpenSize)};
      GRAFT_ASSIGN_OR_RETURN(Tensor data,
                             ReadLiteral(scope_.location(), arg, &any_shape));
      return builder.Constant(std::move(data));
    }
    const absl::StatusOr<Index> index = scope_.ReadIndex(arg);
    if (!index.ok()) {
      // Most likely a misspelt name, which need not be an identifier.
      const bool has_spaces = arg.text.find(' ') != std::string::npos;
      return has_spaces ? index.status() : scope_.ReadValue(arg).status();
    }
    if (IsInteger(element)) return builder.IndexValue(*index, element);
    return Convert(builder.IndexValue(*index), element);
  }

  Scope& scope_;
  absl::Span<const Tree> args_;
  const OpSpec& op_;
  std::vector<Value> values_;
};

}  // namespace

absl::StatusOr<std::vector<Value>> ReadArguments(Scope& scope,
                                                 absl::Span<const Tree> args,
                                                 const OpSpec& op) {
  return ArgumentReader(scope, args, op).Read();
}

bool IsOpen(const Type& type) {
  return type.shape.unranked_name() == Scope::kOpenSize ||
         std::any_of(
             type.dims().begin(), type.dims().end(),
             [](const Index& dim) { return dim.Uses(Scope::kOpenSize); });
}

}  // namespace graft::formats
