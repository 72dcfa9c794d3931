// Each time that an op makes NaNs is an event, and its NaNs are tagged with the
// event's number. So the outputs themselves say where their NaNs came from, and
// a NaN that a select or a slice drops is never blamed. If there are more
// events than tags, a tag stands for a range, which further runs narrow.

#include "tools/explain/nan_origin.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/interpreter/frame.h"
#include "graft/ir/loop.h"
#include "graft/ir/status.h"
#include "tools/command/format_tensor.h"
#include "tools/explain/nan_tags.h"

namespace graft::explain {
namespace {

using interpreter::Datum;
using interpreter::Frame;

// Lesser tags are blamed first. Those from 1 to kRanges are ranges of events.
constexpr int kUntagged = 0;
constexpr int kRanges = NanTags::kLargest - 2;
constexpr int kOtherEvent = kRanges + 1;
constexpr int kLiteral = kRanges + 2;
constexpr int kNoNan = NanTags::kNoNan;

// Elementwise ops broadcast their scalars.
int64_t PositionIn(const Tensor& operand, int64_t i) {
  return operand.rank() == 0 ? 0 : i;
}

std::string ElementText(const Tensor& x, int64_t i) {
  return IsComplex(x.element())
             ? absl::StrFormat("%g%+gj", x.GetReal(i), x.GetImag(i))
             : absl::StrFormat("%g", x.GetReal(i));
}

bool HoldsInfinity(const Tensor& x) {
  for (int64_t i = 0; i < x.size(); ++i) {
    if (std::isinf(x.GetReal(i)) || std::isinf(x.GetImag(i))) return true;
  }
  return false;
}

// Why element `i` of the op's result is NaN, as the end of a sentence.
std::string Cause(const Op& op, const Frame& frame, int64_t i) {
  if (op.Is(Opcode::kCholesky)) return ": a matrix is not positive definite";
  std::vector<std::string> arguments;
  for (const Value operand : op.operands()) {
    const Tensor& x = frame[operand].tensor;
    if (op.Has(kElementwise)) {
      arguments.push_back(ElementText(x, PositionIn(x, i)));
    } else if (!operand.type().is_buffer && x.rank() > 0 && HoldsInfinity(x)) {
      return ": an operand holds an infinity";
    }
  }
  if (arguments.empty()) return "";
  return absl::StrCat(": ", op.info().name, "(", absl::StrJoin(arguments, ", "),
                      ")");
}

// Such an op leaves a constant a constant.
bool OnlySpreads(const Op& op) {
  return op.Is(Opcode::kBroadcastInDim) || op.Is(Opcode::kReshape) ||
         op.Is(Opcode::kConvert);
}

bool RunsOtherOps(const Op& op) {
  return op.Has(kControl | kLoop) || op.Is(Opcode::kCall);
}

std::string Naming(const Op& op) {
  const std::string place = op.location().ToString();
  return absl::StrCat("the ", op.info().name, place.empty() ? "" : " at ",
                      place);
}

// One run, in which tag t stands for `stride` events from first + (t-1)*stride.
class Tracer : public interpreter::Observer {
 public:
  Tracer(int64_t first, int64_t stride) : first_(first), stride_(stride) {}

  // Returns the least tag in the outputs.
  absl::StatusOr<int> Run(const Module& module, absl::Span<const Tensor> inputs,
                          const GlobalValues& globals, int64_t calls) {
    const Function& main = module.main();
    GRAFT_ASSIGN_OR_RETURN(const interpreter::Data arguments,
                           TagInputs(main, inputs));
    interpreter::Machine machine(module, globals);
    machine.observer = this;
    interpreter::Data outputs;
    for (int64_t call = 0; call < calls; ++call) {
      if (calls > 1) call_ = absl::StrCat("in call ", call + 1, " of ", calls);
      GRAFT_ASSIGN_OR_RETURN(outputs, machine.Call(main, arguments));
    }
    int least = kNoNan;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const int tag = NanTags(outputs[i].tensor).Least();
      if (tag == kLiteral && least > tag) BlameConstant(main.outputs()[i]);
      least = std::min(least, tag);
    }
    return least;
  }

  int64_t events() const { return events_; }
  // The first event with that tag; for kNoNan, the first of no constant.
  const NanOrigin& OriginOf(int tag) const { return origins_[tag]; }

  void Before(const Op& op) override {
    if (RunsOtherOps(op)) running_.push_back({&op});
  }

  absl::Status After(const Op& op, Frame& frame) override {
    if (RunsOtherOps(op)) running_.pop_back();
    if (const Op* loop = op.parent();
        op.Has(kTerminator) && loop != nullptr && IsHostLoop(*loop) &&
        op.block() == &loop->region(loop->num_regions() - 1)) {
      ++running_.back().trip;
    }
    for (const Value result : op.results()) {
      if (result.type().is_buffer) continue;
      NanTags tags(frame[result].tensor);
      if (tags.FirstNan() < 0) continue;
      GRAFT_RETURN_IF_ERROR(Tag(op, frame, tags));
      frame.Set(result, {tags.tensor(), frame[result].history});
    }
    return absl::OkStatus();
  }

 private:
  struct Running {
    const Op* op;
    int64_t trip = 0;
  };

  absl::StatusOr<interpreter::Data> TagInputs(const Function& main,
                                              absl::Span<const Tensor> inputs) {
    interpreter::Data arguments;
    for (size_t k = 0; k < inputs.size(); ++k) {
      NanTags tags(inputs[k]);
      int tag = kNoNan;
      for (int64_t i = 0; i < inputs[k].size(); ++i) {
        if (tags[i] == kNoNan) continue;
        if (tag == kNoNan) {
          tag = AddEvent(/*is_literal=*/false, [&] {
            return NanOrigin{absl::StrCat(
                "the input '", main.inputs()[k].name(),
                "' already holds NaN, in ", DescribeNans(inputs[k]))};
          });
        }
        GRAFT_RETURN_IF_ERROR(tags.Set(i, tag));
      }
      arguments.push_back({tags.tensor()});
    }
    return arguments;
  }

  absl::Status Tag(const Op& op, const Frame& frame, NanTags& result) {
    std::vector<NanTags> operands;
    for (const Datum& operand : frame[op.operands()]) {
      operands.emplace_back(operand.tensor);
    }
    const int for_fresh =
        op.Has(kElementwise) ? kNoNan : TagForFresh(result, operands);
    int event = kNoNan;
    for (int64_t i = 0; i < result.tensor().size(); ++i) {
      const int own = result[i];
      if (own == kNoNan) continue;
      int tag = op.Has(kElementwise) ? ElementwiseTag(op, operands, i, own)
                : IsInUse(own)       ? own
                                     : for_fresh;
      if (op.Is(Opcode::kConstant)) {
        tag = kLiteral;
      } else if (tag == kNoNan ||
                 (tag == kLiteral && !OnlySpreads(op) && !RunsOtherOps(op))) {
        if (event == kNoNan) {
          event = AddEvent(tag == kLiteral, [&] {
            return Describe(op, frame, result.tensor(), i, tag == kLiteral);
          });
        }
        tag = event;
      }
      if (tag != own) GRAFT_RETURN_IF_ERROR(result.Set(i, tag));
    }
    return absl::OkStatus();
  }

  // An op that drops payloads, as one on halves may, is not blamed if it was
  // given a NaN.
  int TagForFresh(const NanTags& result,
                  absl::Span<const NanTags> operands) const {
    for (int64_t i = 0; i < result.tensor().size(); ++i) {
      if (IsInUse(result[i])) return kNoNan;
    }
    int least = kNoNan;
    for (const NanTags& operand : operands) {
      least = std::min(least, operand.Least());
    }
    return least;
  }

  int ElementwiseTag(const Op& op, absl::Span<const NanTags> operands,
                     int64_t i, int own) const {
    // A select that puts a constant where a NaN was anyway, as JAX's does after
    // a failed factorisation, only passes that NaN on.
    if (op.Is(Opcode::kSelect) && own != kLiteral) return own;
    if (op.Is(Opcode::kBitcastConvert) && IsInUse(own)) return own;
    int least = kNoNan;
    for (const NanTags& operand : operands) {
      least = std::min(least, operand[PositionIn(operand.tensor(), i)]);
    }
    return least;
  }

  bool IsInUse(int tag) const {
    return tag == kLiteral || (tag < kNoNan && !origins_[tag].what.empty());
  }

  // Returns its tag.
  int AddEvent(bool is_literal, absl::FunctionRef<NanOrigin()> describe) {
    const int64_t offset = events_++ - first_;
    const int tag = offset >= 0 && offset / stride_ < kRanges
                        ? static_cast<int>(offset / stride_) + 1
                        : kOtherEvent;
    if (origins_[tag].what.empty()) origins_[tag] = describe();
    if (!is_literal && origins_[kNoNan].what.empty()) {
      origins_[kNoNan] = describe();
    }
    return tag;
  }

  NanOrigin Describe(const Op& op, const Frame& frame, const Tensor& result,
                     int64_t i, bool is_literal) const {
    NanOrigin origin = {
        absl::StrCat(op.info().name,
                     is_literal ? " took NaN from a constant" : " made a NaN"),
        op.location()};
    origin.is_constant = is_literal;
    // A combiner on scalars may be running on many of them at once.
    if (result.rank() > 0 && !op.result().type().is_scalar()) {
      absl::StrAppend(&origin.what, " at ", command::FormatPosition(result, i),
                      " of ", result.type().ToString());
    }
    if (!is_literal) origin.what += Cause(op, frame, i);
    for (const Running& outer : running_) {
      origin.context.push_back(Progress(outer, op, frame));
    }
    std::reverse(origin.context.begin(), origin.context.end());
    if (!call_.empty()) origin.context.push_back(call_);
    return origin;
  }

  static std::string Progress(const Running& outer, const Op& op,
                              const Frame& frame) {
    const Op& owner = *outer.op;
    if (IsHostLoop(owner)) {
      return absl::StrCat("in trip ", outer.trip, " (counting from 0) of ",
                          Naming(owner));
    }
    std::string text = "in " + Naming(owner);
    if (!owner.Has(kLoop) ||
        &owner.block()->function() != &op.block()->function()) {
      return text;
    }
    for (const LoopDim& dim : LoopView(owner).dims()) {
      if (const auto value = frame.Evaluate(dim.variable); value.ok()) {
        absl::StrAppend(&text, ", ", dim.name(), " = ", *value);
      }
    }
    return text;
  }

  void BlameConstant(Value output) {
    const Op* op = output.op();
    while (op != nullptr && OnlySpreads(*op)) op = op->operand(0).op();
    origins_[kLiteral] = {"a NaN constant goes straight to an output",
                          op != nullptr ? op->location() : Location()};
  }

  const int64_t first_;
  const int64_t stride_;
  int64_t events_ = 0;
  std::vector<NanOrigin> origins_ = std::vector<NanOrigin>(kNoNan + 1);
  std::vector<Running> running_;
  std::string call_;
};

}  // namespace

absl::StatusOr<NanOrigin> FindNanOrigin(const Module& module,
                                        absl::Span<const Tensor> inputs,
                                        const GlobalValues& globals,
                                        int64_t calls) {
  for (int64_t first = 0, stride = 1;;) {
    Tracer tracer(first, stride);
    GRAFT_ASSIGN_OR_RETURN(const int tag,
                           tracer.Run(module, inputs, globals, calls));
    int64_t candidates = 1;
    if (tag == kOtherEvent && first == 0) {
      first = kRanges;
      candidates = tracer.events() - kRanges;
    } else if (tag != kUntagged && tag <= kRanges) {
      first += (tag - 1) * stride;
      candidates = stride;
    }
    if (candidates <= 1) {
      NanOrigin origin = tracer.OriginOf(tag);
      origin.reaches_outputs = tag != kNoNan;
      // A constant is often chosen because of another NaN, as in a median.
      const NanOrigin& computed = tracer.OriginOf(kNoNan);
      if (origin.is_constant && !computed.what.empty()) {
        origin.context.push_back(absl::StrCat(
            "the first NaN that was not a constant: ",
            computed.location.Annotate(Invalid(computed.what)).message()));
      }
      return origin;
    }
    stride = (candidates + kRanges - 1) / kRanges;
  }
}

std::string DescribeNans(const Tensor& tensor) {
  if (tensor.rank() == 0) return "its one element";
  const NanTags tags(tensor);
  return absl::StrCat(tags.CountNans(), " of ", tensor.size(),
                      " elements, first at ",
                      command::FormatPosition(tensor, tags.FirstNan()));
}

}  // namespace graft::explain
