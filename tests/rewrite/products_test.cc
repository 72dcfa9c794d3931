// What products and convolutions become on each target, checked by interpreting
// the kernels before they are scheduled.

#include <random>
#include <string>
#include <vector>

#include "graft/ir/control_flow.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/pass.h"
#include "graft/rewrite/target.h"
#include "tests/support/equivalence.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Types = std::vector<std::string>;
using Body = std::function<Values(Builder&, const Values&)>;

Target WithTiles() { return {.name = "cpu", .product_tile = {3, 2, 16}}; }
Target WithoutTiles() { return {.name = "cuda", .has_many_threads = true}; }

absl::StatusOr<Module> Build(const Types& types, const Body& body) {
  Builder b;
  Values inputs;
  for (const std::string& type : types)
    inputs.push_back(b.Input(absl::StrCat("x", inputs.size()), type));
  int count = 0;
  for (const Value output : body(b, inputs))
    b.Output(absl::StrCat("y", count++), output);
  return std::move(b).Finish();
}

struct Counts {
  int kernels = 0;
  int calls = 0;
  int buffers = 0;  // Outputs included.
};

void Lower(const Types& types, const Body& body, const Target& target,
           Counts& counts) {
  ASSERT_OK_AND_ASSIGN(const Module source, Build(types, body));
  ASSERT_OK_AND_ASSIGN(Module module, Build(types, body));
  Pipeline passes = DefaultPipeline();
  while (passes.back().name != "fuse-epilogues") passes.pop_back();
  ASSERT_OK(RunPasses(passes, target, module));
  EXPECT_TRUE(ComputeTheSame(
      source, module, {.tolerance = 1e-5, .inputs = {{-1, 1}}, .trials = 1}));
  module.main().body().Walk([&](Op& op) {
    EXPECT_FALSE(op.Is(Opcode::kCheck));
    if (!IsHostLevel(*op.block())) return;
    counts.kernels += op.Has(kLoop) ? 1 : 0;
    counts.calls += op.Has(kLibraryCall) ? 1 : 0;
    counts.buffers += op.Is(Opcode::kAlloc) ? 1 : 0;
  });
}

void ExpectCounts(const Types& types, const Body& body, const Target& target,
                  const Counts& expected) {
  SCOPED_TRACE(absl::StrCat(types[0], " on ", target.name));
  Counts counts;
  Lower(types, body, target, counts);
  EXPECT_EQ(counts.kernels, expected.kernels);
  EXPECT_EQ(counts.calls, expected.calls);
  EXPECT_EQ(counts.buffers, expected.buffers);
}

Values Layer(Builder&, const Values& x) {
  return {Maximum(MatMul(x[0], x[1]) + x[2], 0)};
}

TEST(ProductsTest, ALayerIsOneKernel) {
  ExpectCounts({"f32[N, 20]", "f32[20, 13]", "f32[13]"}, Layer, WithTiles(),
               {1, 0, 1});
  ExpectCounts({"f32[N, 5, 7]", "f32[N, 7, 9]", "f32[9]"}, Layer, WithTiles(),
               {1, 0, 1});
  ExpectCounts({"f32[4, K]", "f32[K, N]", "f32[N]"}, Layer, WithoutTiles(),
               {1, 0, 1});
  // The narrow factor is transposed first.
  ExpectCounts({"f32[N, 128]", "f32[128, 10]", "f32[10]"}, Layer,
               WithoutTiles(), {2, 0, 2});
}

TEST(ProductsTest, TheLibraryTakesHalvesAsTheyAre) {
  const Body product = [](Builder&, const Values& x) {
    return Values{
        DotGeneral(x[0], x[1], {{}, {1}}, {{}, {1}}, ElementType::kF32)};
  };
  ExpectCounts({"bf16[N, 20]", "bf16[20, 20]"}, product, WithoutTiles(),
               {0, 1, 1});
}

TEST(ProductsTest, SlicedAndTransposedFactorsAreNotCopied) {
  const Body body = [](Builder&, const Values& x) {
    const Value heads = Transpose(Reshape(x[0], {12, 4, 12}), {1, 0, 2});
    const Value mixed = MatMul(Slice(heads, {0, 0, 0}, {3, 12, 12}),
                               Slice(heads, {1, 0, 0}, {4, 12, 12}));
    return Values{Transpose(mixed, {1, 0, 2})};
  };
  ExpectCounts({"f32[12, 48]"}, body, WithTiles(), {1, 0, 1});
}

TEST(ProductsTest, AResultThatOthersReadIsStoredToo) {
  const Body body = [](Builder&, const Values& x) {
    const Value product = MatMul(x[0], x[1]);
    return Values{product, Tanh(product)};
  };
  ExpectCounts({"f32[17, 20]", "f32[20, 13]"}, body, WithTiles(), {1, 0, 2});
}

TEST(ProductsTest, OtherReadersKeepTheirKernels) {
  const std::function<Value(Value)> readers[] = {
      [](Value y) {
        return y + Transpose(y, {1, 0});
      },
      [](Value y) { return Reverse(y, {0}); },
      [](Value y) {
        return Pad(y, 1, {1, 0}, {0, 0});
      },
      [](Value y) {
        return Slice(y, {0, 0}, {16, 17});
      },
      [](Value y) { return Sum(y, {1}); },
      [](Value y) { return Convert(y, ElementType::kF64); }};
  for (const auto& reader : readers) {
    ExpectCounts({"f32[17, 17]"},
                 [&](Builder&, const Values& x) {
                   return Values{reader(MatMul(x[0], x[0]))};
                 },
                 WithTiles(), {2, 0, 2});
  }
}

TEST(ProductsTest, AnEpilogueDoesNotOverwriteAFactor) {
  const Body body = [](Builder& b, const Values& x) {
    return Repeat(b, 3, {x[0]}, [&](absl::Span<const Value> h) {
      return Values{h[0] + Tanh(MatMul(h[0], x[1]))};
    });
  };
  Counts counts;
  Lower({"f32[14, 20]", "f32[20, 20]"}, body, WithTiles(), counts);
}

TEST(ProductsTest, RandomConvolutions) {
  for (int i = 0; i < 40; ++i) {
    std::mt19937 random(i);
    const auto pick = [&](int64_t least, int64_t most) {
      return least + static_cast<int64_t>(random() % (most - least + 1));
    };
    const bool channels_first = pick(0, 1) == 1;
    const ConvLayout layout =
        channels_first ? ConvLayout{0, 1, {2, 3}} : ConvLayout{0, 3, {1, 2}};
    ConvOptions o = {layout, {3, 2, {0, 1}}, layout};
    o.feature_groups = pick(1, 2);
    for (int d = 0; d < 2; ++d) {
      o.strides.push_back(pick(0, 3) == 0 ? 2 : 1);
      o.kernel_dilation.push_back(pick(0, 5) == 0 ? 2 : 1);
      o.input_dilation.push_back(pick(1, 3));
      o.reversal.push_back(pick(0, 1));
      o.padding.insert(o.padding.end(), {pick(-1, 3), pick(-1, 3)});
    }
    const std::string space =
        absl::StrCat(i % 4 < 2 ? "H" : "3", ", ", pick(1, 3));
    const int64_t features = 5 * o.feature_groups;
    const int64_t height = pick(1, 4);
    const Types types = {
        channels_first ? absl::StrCat("f64[1, ", features, ", ", space, "]")
                       : absl::StrCat("f64[1, ", space, ", ", features, "]"),
        absl::StrCat("f64[", height, ", ", pick(1, 3), ", 5, ", 2 * features,
                     "]")};
    SCOPED_TRACE(i);
    Counts counts;
    Lower(
        types,
        [&](Builder&, const Values& x) { return Values{Conv(x[0], x[1], o)}; },
        i % 2 == 0 ? WithTiles() : WithoutTiles(), counts);
  }
}

}  // namespace
}  // namespace graft
