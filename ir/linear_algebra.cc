#include "graft/ir/linear_algebra.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "graft/ir/axes.h"
#include "graft/ir/building.h"
#include "graft/ir/reindex.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

using internal::MakeUnary;

std::vector<int64_t> Range(int64_t first, int64_t end) {
  std::vector<int64_t> range(std::max<int64_t>(end - first, 0));
  std::iota(range.begin(), range.end(), first);
  return range;
}

std::string NameOrEmpty(std::optional<ElementType> element) {
  return element ? std::string(NameOf(*element)) : "";
}

// Null, with an error in the builder, unless x has at least that rank.
Builder* BuilderOfRank(const Operand& x, int rank, absl::string_view function) {
  Builder* builder = BuilderOf(x);
  if (builder == nullptr || x.value.rank() >= rank) return builder;
  builder->Fail(Invalid(function, ": it needs a rank of at least ", rank,
                        ", not ", x.value.type().ToString()));
  return nullptr;
}

}  // namespace

DotAxes DotAxes::Of(const Attributes& attributes, absl::string_view side) {
  return {attributes.GetInts(absl::StrCat(side, "_batching_dimensions")),
          attributes.GetInts(absl::StrCat(side, "_contracting_dimensions"))};
}

std::vector<int64_t> DotAxes::Free(int rank) const {
  return AxesBut(rank, batching, contracting);
}

Value DotGeneral(const Operand& a, const Operand& b, const DotAxes& a_axes,
                 const DotAxes& b_axes, std::optional<ElementType> result) {
  Builder* builder = BuilderOf(a);
  if (builder == nullptr) return {};
  return builder->Make({Opcode::kDotGeneral,
                        {a.value, b.value},
                        {{"lhs_batching_dimensions", a_axes.batching},
                         {"rhs_batching_dimensions", b_axes.batching},
                         {"lhs_contracting_dimensions", a_axes.contracting},
                         {"rhs_contracting_dimensions", b_axes.contracting},
                         {"preferred_element_type", NameOrEmpty(result)}}});
}

Value MatMul(const Operand& a, const Operand& b) {
  if (!BuilderOfRank(b, 1, "matmul") || !BuilderOfRank(a, 1, "matmul"))
    return {};
  // A batch on the left alone only adds rows, and a vector has no batch.
  if (a.value.rank() == 1 || b.value.rank() <= 2) {
    return DotGeneral(a, b, {.contracting = {a.value.rank() - 1}},
                      {.contracting = {std::max(b.value.rank() - 2, 0)}});
  }
  const int rank = std::max(a.value.rank(), b.value.rank());
  const std::vector<int64_t> batch = Range(0, rank - 2);
  return DotGeneral({BroadcastBatch(a.value, b.value), a.caller},
                    BroadcastBatch(b.value, a.value), {batch, {rank - 1}},
                    {batch, {rank - 2}});
}

ConvOptions ConvOptions::Of(const Attributes& attributes) {
  const auto layout = [&](absl::string_view of, absl::string_view batch,
                          absl::string_view feature) {
    return ConvLayout{
        attributes.GetInt(absl::StrCat(of, "_", batch, "_dimension")),
        attributes.GetInt(absl::StrCat(of, "_", feature, "_dimension")),
        attributes.GetInts(absl::StrCat(of, "_spatial_dimensions"))};
  };
  const size_t axes = attributes.GetInts("input_spatial_dimensions").size();
  const auto list = [&](absl::string_view name, int64_t neutral) {
    return attributes.Has(name) ? attributes.GetInts(name)
                                : std::vector<int64_t>(axes, neutral);
  };
  const auto count = [&](absl::string_view name) {
    return attributes.Has(name) ? attributes.GetInt(name) : 1;
  };
  return {layout("input", "batch", "feature"),
          layout("kernel", "output_feature", "input_feature"),
          layout("output", "batch", "feature"),
          list("window_strides", 1),
          attributes.Has("padding") ? attributes.GetIndexes("padding")
                                    : std::vector<Index>(2 * axes),
          list("lhs_dilation", 1),
          list("rhs_dilation", 1),
          list("window_reversal", 0),
          count("feature_group_count"),
          count("batch_group_count"),
          ElementTypeNamed(attributes.GetString("preferred_element_type"))};
}

Value Conv(const Operand& input, const Operand& kernel, ConvOptions options) {
  Builder* builder = BuilderOfRank(input, 2, "convolution");
  if (builder == nullptr) return {};
  if (options.feature_groups < 1 || options.batch_groups < 1)
    builder->Fail(Invalid("convolution: a group count must be positive"));
  const int rank = input.value.rank();
  if (const ConvLayout none; options.input == none && options.kernel == none &&
                             options.output == none) {
    options.input = options.output = {0, rank - 1, Range(1, rank - 1)};
    options.kernel = {rank - 1, rank - 2, Range(0, rank - 2)};
  }
  return builder->Make(
      {Opcode::kConvolution,
       {input.value, kernel.value},
       {{"input_batch_dimension", options.input.batch},
        {"input_feature_dimension", options.input.feature},
        {"input_spatial_dimensions", options.input.spatial},
        {"kernel_output_feature_dimension", options.kernel.batch},
        {"kernel_input_feature_dimension", options.kernel.feature},
        {"kernel_spatial_dimensions", options.kernel.spatial},
        {"output_batch_dimension", options.output.batch},
        {"output_feature_dimension", options.output.feature},
        {"output_spatial_dimensions", options.output.spatial},
        {"window_strides", options.strides},
        {"padding", options.padding},
        {"lhs_dilation", options.input_dilation},
        {"rhs_dilation", options.kernel_dilation},
        {"window_reversal", options.reversal},
        {"feature_group_count", options.feature_groups},
        {"batch_group_count", options.batch_groups},
        {"preferred_element_type", NameOrEmpty(options.result)}}});
}

Value Cholesky(const Operand& a, bool lower) {
  return MakeUnary(Opcode::kCholesky, a, {{"lower", lower}});
}

LuFactors Lu(const Operand& a) {
  Builder* builder = BuilderOf(a);
  const Op* op = builder ? builder->Create({Opcode::kLu, {a.value}}) : nullptr;
  if (op == nullptr) return {};
  return {op->result(0), op->result(1)};
}

Value LuPivotsToPermutation(const Operand& pivots, const Index& rows) {
  return MakeUnary(Opcode::kLuPivotsToPermutation, pivots,
                   {{"permutation_size", rows}});
}

Value Solve(const Operand& a, const Operand& b) {
  if (!BuilderOfRank(b, 1, "solve") || !BuilderOfRank(a, 2, "solve")) return {};
  if (b.value.rank() == 1) {
    const Value x = Solve(a, Reshape(b, {b.value.dims()[0], 1}));
    if (!x) return {};
    return Reshape(x, Shape({x.dims().begin(), x.dims().end() - 1}));
  }
  const LuFactors factors = Lu(a);
  const Value sides = BroadcastBatch(b.value, a.value);
  const Index rows = a.value.dims().end()[-2];
  const Value order = LuPivotsToPermutation(factors.pivots, rows);
  if (!order || !sides) return {};
  const int row_axis = sides.rank() - 2;
  const Value source_rows = BroadcastInDim(
      order, sides.shape(), Range(sides.rank() - a.value.rank(), row_axis + 1));
  const Value permuted =
      Reindex(sides, 0, sides.shape(), {{source_rows, 0, rows}},
              [&](absl::Span<const Index> at, absl::Span<const Index> row) {
                Source source = {{at.begin(), at.end()}, {}};
                source.at[row_axis] = row[0];
                return source;
              });
  return TriangularSolve(
      factors.lu,
      TriangularSolve(factors.lu, permuted, {.unit_diagonal = true}),
      {.lower = false});
}

Value Diagonal(const Operand& a) {
  if (!BuilderOfRank(a, 2, "diagonal")) return {};
  std::vector<Index> dims(a.value.dims().begin(), a.value.dims().end() - 1);
  dims.back() = Min(dims.back(), a.value.dims().back());
  return Reindex(a.value, 0, Shape(std::move(dims)), {},
                 [](absl::Span<const Index> at, absl::Span<const Index>) {
                   Source source = {{at.begin(), at.end()}, {}};
                   source.at.push_back(at.back());
                   return source;
                 });
}

Value Fft(const Operand& x, FftType type, std::vector<int64_t> lengths) {
  const AttributeSpec& types = *InfoOf(Opcode::kFft).FindAttribute("fft_type");
  return MakeUnary(
      Opcode::kFft, x,
      {{"fft_type", std::string(types.choices[static_cast<int>(type)])},
       {"fft_length", std::move(lengths)}});
}

}  // namespace graft
