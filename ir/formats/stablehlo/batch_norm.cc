#include "graft/ir/formats/stablehlo/batch_norm.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft::stablehlo {
namespace {

struct Features {
  static absl::StatusOr<Features> Of(const SourceOp& op, size_t operands) {
    if (op.operands.size() != operands)
      return Invalid("expected ", operands, " operands");
    Features features = {op.operands[0].shape()};
    if (!absl::SimpleAtod(op.node.attributes.TextOf("epsilon"),
                          &features.epsilon) ||
        !absl::SimpleAtoi(op.node.attributes.TextOf("feature_index"),
                          &features.axis)) {
      return Invalid("it needs the numbers 'epsilon' and 'feature_index'");
    }
    for (int d = 0; d < features.shape.rank(); ++d) {
      if (d != features.axis) features.others.push_back(d);
    }
    return features;
  }

  Value Spread(Value per_feature) const {
    return BroadcastInDim(per_feature, shape, {axis});
  }
  Value Normalize(Value x, Value mean, Value variance) const {
    return (x - Spread(mean)) / Spread(Sqrt(variance + epsilon));
  }

  Shape shape;
  double epsilon = 0;
  int64_t axis = 0;
  std::vector<int64_t> others = {};
};

// (x, scale, offset, mean, variance)
Results ConvertInference(SourceOp& op, Builder& /*b*/) {
  GRAFT_ASSIGN_OR_RETURN(const Features f, Features::Of(op, 5));
  const std::vector<Value>& in = op.operands;
  return std::vector{f.Spread(in[1]) * f.Normalize(in[0], in[3], in[4]) +
                     f.Spread(in[2])};
}

// (x, scale, offset)
Results ConvertTraining(SourceOp& op, Builder& b) {
  GRAFT_ASSIGN_OR_RETURN(const Features f, Features::Of(op, 3));
  const Value x = op.operands[0];
  const Value mean = Mean(x, f.others);
  const Value variance = Mean(Square(x - f.Spread(mean)), f.others);
  op.operands.insert(op.operands.end(), {mean, variance});
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Value> y, ConvertInference(op, b));
  return std::vector{y[0], mean, variance};
}

// (x, scale, mean, variance, the output's gradient)
Results ConvertGradient(SourceOp& op, Builder& /*b*/) {
  GRAFT_ASSIGN_OR_RETURN(const Features f, Features::Of(op, 5));
  const std::vector<Value>& in = op.operands;
  const Value unit = f.Normalize(in[0], in[2], in[3]);
  const Value dy = in[4];
  const Value dx = f.Spread(in[1] / Sqrt(in[3] + f.epsilon)) *
                   (dy - f.Spread(Mean(dy, f.others)) -
                    unit * f.Spread(Mean(dy * unit, f.others)));
  return std::vector{dx, Sum(dy * unit, f.others), Sum(dy, f.others)};
}

constexpr NamedConversion kConversions[] = {
    {"stablehlo.batch_norm_grad", ConvertGradient},
    {"stablehlo.batch_norm_inference", ConvertInference},
    {"stablehlo.batch_norm_training", ConvertTraining},
};

}  // namespace

ConversionTable BatchNormConversions() { return kConversions; }

}  // namespace graft::stablehlo
