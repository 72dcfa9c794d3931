// The choice of a prelude's parts, and the exact ops of the CPU prelude.

#include "graft/backends/prelude.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "graft/ir/half.h"
#include "tests/backends/prelude_kernels.h"
#include "tests/backends/prelude_ops.h"

namespace graft {
namespace {

using enum ElementType;

// One of each way that a vector is kept.
constexpr ElementType kLayouts[] = {kBool, kI8, kBF16, kF32, kU64};
constexpr int kEdges = 64;

TEST(AddPreludeTest, PrintsTheUsedPartsInOrder) {
  constexpr absl::string_view kPrelude =
      "head;\n//# p\nint p;\n//# q r\n  // Not p.\nint q = s;  // Nor t.\n"
      "//# s\nint s;\n//# t\nint t;\n";
  const std::string source = AddPrelude(kPrelude, "f(r, pq, _t);  // p");
  EXPECT_TRUE(source.starts_with("namespace graft_kernel {\n\nhead;\n"));
  EXPECT_TRUE(source.ends_with(
      "\nint q = s;  // Nor t.\n\nint s;\n\nf(r, pq, _t);  // p\n"
      "}  // namespace graft_kernel\n"));
  EXPECT_FALSE(absl::StrContains(source, "int p;"));
}

TEST(AddPreludeTest, CommonKernelsCarryNothingRare) {
  const std::string source =
      AddPrelude(CpuPrelude(),
                 "LoadLanes StoreVector Exp Tanh Log Maximum Divide Convert");
  for (const char* rare : {"Sleef_", "__int128", "struct f16", "struct bf16"}) {
    EXPECT_FALSE(absl::StrContains(source, rare)) << rare;
  }
}

TEST(AddPreludeTest, EachNameBringsAllThatItNeeds) {
  std::vector<std::pair<std::string, std::string>> uses = {
      {"f32", "Convert<f16>(a)"},
      {"f64", "Convert<bf16>(a)"},
      {"Vec<f32, 4>", "Convert<f16>(a)"},
      {"Vec<f32, 4>", "Convert<u8>(a)"},
      {"Vec<bf16, 4>", "Convert<bool>(a)"},
      {"Vec<bool, 4>", "Shuffle<0, 1, 2, 4>(a, b)"},
      {"Vec<bool, 4>", "CompareLT(a, b)"},
      {"Vec<bool, 4>", "StoreStreaming<kGlobal, true>((bool*)0, a)"},
      {"Vec<f32, 8>", "StoreLanes<kGlobal, true>((f32*)0, a, 0, 1)"},
      {"bool*", "LoadLanes<kInput, 4, true>(a, 0, 1)"},
      {"bool", "Generate<bool, 4>([&](int) { return a; })"},
      {"i32", "Ramp<4>(IndexMod(a, b), c)"},
      {"u64", "Splat<4>(FromBits<f16>(a))"},
  };
  for (const OpInfo& op : AllOps()) {
    for (const ElementType type : {kU32, kF32}) {
      if (!IsInPrelude(op, type)) continue;
      uses.emplace_back(absl::StrCat("Vec<", NameOf(type), ", 4>"), CallOf(op));
    }
  }
  std::string source;
  for (const auto& [type, call] : uses) {
    absl::SubstituteAndAppend(
        &source, "namespace use$0 {\n$1}\n", source.size(),
        AddPrelude(
            CpuPrelude(),
            absl::Substitute("inline auto Use($0 a, $0 b, $0 c) { return $1; }",
                             type, call)));
  }
  EXPECT_OK(CompileForCpu(source));
}

// kEdges values: those where ops and conversions go wrong, then random ones.
Tensor EdgeValues(ElementType type) {
  Tensor values = RandomTensor(type, {kEdges}, 1, -300, 300);
  int next = 0;
  if (IsFloat(type)) {
    values.SetReal(next++, NAN);
    for (const double x : {0.0,
                           5e-324,
                           0x1p-149,
                           0x1p-126,
                           0x1.000000001p-25,
                           0x1.fffffep-2,
                           0x1.fffffffffffffp-2,
                           0.5,
                           1.0,
                           0x1.00200000001p0,
                           0x1.01000000001p0,
                           1.5,
                           2.5,
                           128.0,
                           255.5,
                           32768.0,
                           65519.0,
                           65520.0,
                           0x1.000002p23,
                           0x1p31,
                           0x1p32,
                           0x1.0000000000001p52,
                           0x1p63,
                           0x1p64,
                           0x1.fffffep127,
                           1e300,
                           HUGE_VAL}) {
      values.SetReal(next++, x);
      values.SetReal(next++, -x);
    }
  } else if (IsInteger(type)) {
    const int bits = 8 * ByteWidth(type);
    const absl::int128 top = absl::int128(1) << (bits - 1);
    // The last three round wrongly if they round twice.
    for (const absl::int128 x : std::initializer_list<absl::int128>{
             0, 1, 2, 3, 7, bits - 1, bits, bits + 1, 256, 2049, 65520, top,
             top - 1, 0x1010001, 0x101000000000001, 0x100000100000001}) {
      values.SetInteger(next++, x);
      values.SetInteger(next++, -x);
    }
  }
  return values;
}

// Element i is element position(i) of `from`.
Tensor Gather(const Tensor& from, int64_t size,
              const std::function<int64_t(int64_t)>& position) {
  Tensor result = *Tensor::Allocate(from.element(), {size});
  const int width = ByteWidth(from.element());
  for (int64_t i = 0; i < size; ++i) {
    std::memcpy(result.data() + i * width, from.data() + position(i) * width,
                width);
  }
  return result;
}

// The first two operands meet in every pair of edge values.
std::vector<Tensor> EdgeOperands(ElementType type, int count) {
  const Tensor edges = EdgeValues(type);
  std::vector<Tensor> operands;
  for (int k = 0; k < count; ++k) {
    operands.push_back(
        Gather(edges, count == 1 ? kEdges : kEdges * kEdges,
               [&](int64_t i) { return (i + k * (i / kEdges)) % kEdges; }));
  }
  return operands;
}

class PreludeTest : public testing::Test {
 protected:
  void TearDown() override { batch_.CompileAndCheck(); }

  // Scalars, 64 bytes, and one more width, each in its turn. All of them would
  // take long to compile.
  std::set<int> Widths(ElementType a, ElementType b) {
    ++turn_;
    const int widest = std::max(ByteWidth(a), ByteWidth(b));
    return {1, 64 / widest, 2 << (turn_ % 7 % 6)};
  }

  void Expect(const std::string& expression, int lanes,
              const std::vector<Tensor>& operands, const Tensor& expected) {
    batch_.AddMap(
        expression, lanes, operands, expected.element(),
        [=](const Tensor& actual) {
          EXPECT_TRUE(actual == expected || TensorsMatch(actual, expected))
              << TensorsMatch(actual, expected).message();
        });
  }

  void Expect(const std::string& expression,
              const std::vector<Tensor>& operands, const Tensor& expected) {
    for (const int lanes :
         Widths(operands.back().element(), expected.element())) {
      Expect(expression, lanes, operands, expected);
    }
  }

  void ExpectConvert(const Tensor& operand, ElementType to) {
    Expect(absl::StrCat("Convert<", NameOf(to), ">(a)"), {operand},
           Converted(operand, to));
  }

  KernelBatch batch_;
  int turn_ = 0;
};

bool IsExact(const OpInfo& op, ElementType type) {
  return !IsFloat(type) || !op.Has(kCostly) || op.opcode == Opcode::kDivide ||
         op.opcode == Opcode::kSqrt || op.opcode == Opcode::kRemainder;
}

TEST_F(PreludeTest, ExactOpsMatchTheInterpreter) {
  for (const OpInfo& op : AllOps()) {
    for (const ElementType type : kPreludeTypes) {
      if (!IsInPrelude(op, type) || !IsExact(op, type) ||
          op.opcode == Opcode::kMultiplyAdd) {
        continue;
      }
      const auto operands = EdgeOperands(type, op.operands.least);
      Expect(CallOf(op), operands, Reference(operands, op.opcode));
    }
  }
}

TEST_F(PreludeTest, ConstantDivisorsMatchTheInterpreter) {
  for (const ElementType type : {kI8, kI32, kU32, kI64}) {
    for (const int divisor : {0, -1, 7}) {
      const Tensor a = EdgeValues(type);
      const Tensor b = Gather(Tensor::IntegerScalar(type, divisor), kEdges,
                              [](int64_t) { return 0; });
      Expect(absl::Substitute("Divide(a, Splat<8>($0($1)))", NameOf(type),
                              divisor),
             8, {a}, Reference({a, b}, Opcode::kDivide));
    }
  }
}

TEST_F(PreludeTest, MultiplyAddIsFusedAtEveryWidthOrAtNone) {
  const auto was_fused = std::make_shared<std::set<bool>>();
  for (const ElementType type : {kF32, kF64}) {
    const auto x = EdgeOperands(type, 3);
    const Tensor fused = Reference(x, Opcode::kMultiplyAdd);
    const Tensor apart = Reference(
        {Reference({x[0], x[1]}, Opcode::kMultiply), x[2]}, Opcode::kAdd);
    for (const int lanes : {1, 2, 4, 8, 16, 32}) {
      batch_.AddMap(
          "MultiplyAdd(a, b, c)", lanes, x, type, [=](const Tensor& y) {
            was_fused->insert(TensorsMatch(y, fused));
            EXPECT_TRUE(TensorsMatch(y, *was_fused->rbegin() ? fused : apart));
            EXPECT_EQ(was_fused->size(), 1);
          });
    }
  }
}

TEST_F(PreludeTest, ComparisonsAndSelectMatchTheInterpreter) {
  for (const ElementType type : kPreludeTypes) {
    std::vector<Tensor> operands = EdgeOperands(type, 2);
    for (const std::string relation : {"EQ", "NE", "LT", "LE", "GT", "GE"}) {
      if (IsHalf(type)) continue;
      Expect("Compare" + relation + "(a, b)", operands,
             Reference(operands, Opcode::kCompare,
                       {{"comparison_direction", relation}}));
    }
    operands.insert(operands.begin(),
                    RandomTensor(kBool, operands[0].dims(), 2));
    Expect("Select(a, b, c)", operands, Reference(operands, Opcode::kSelect));
  }
}

TEST_F(PreludeTest, ConversionsMatchTheInterpreter) {
  for (const ElementType from : kPreludeTypes) {
    const Tensor edges = EdgeValues(from);
    for (const ElementType to : kPreludeTypes) ExpectConvert(edges, to);
    if (IsFloat(from)) {
      const ElementType bits = *TypeOfWidth(kUnsigned, ByteWidth(from));
      const Tensor same = edges.Reinterpret(bits, edges.dims());
      Expect(absl::StrCat("BitcastConvert<", NameOf(bits), ">(a)"), {edges},
             same);
      Expect(absl::StrCat("BitcastConvert<", NameOf(from), ">(a)"), {same},
             edges);
    }
  }
}

TEST_F(PreludeTest, EveryHalfWidensAndEveryTieRoundsToEven) {
  constexpr int kCount = 1 << 16;
  for (const ElementType half : {kF16, kBF16}) {
    Tensor all = *Tensor::Allocate(half, {kCount});
    std::vector<double> near_ties;
    for (int bits = 0; bits < kCount; ++bits) {
      all.As<uint16_t>()[bits] = bits;
      const float tie =
          (HalfToDouble(half, bits) + HalfToDouble(half, bits + 1)) / 2;
      near_ties.insert(near_ties.end(), {std::nextafter(tie, -INFINITY), tie,
                                         std::nextafter(tie, INFINITY)});
    }
    ExpectConvert(all, kF32);
    ExpectConvert(MakeTensor(kF32, {3 * kCount}, near_ties), half);
  }
}

TEST_F(PreludeTest, LanesGoWhereTheyAreSent) {
  for (const ElementType type : kLayouts) {
    const Tensor pool = RandomTensor(type, {128}, 3);
    const Tensor a = Gather(pool, 64, [](int64_t i) { return i; });
    const Tensor b = Gather(pool, 64, [](int64_t i) { return i + 64; });
    for (const int n : {2, 4, 8, 16, 32, 64}) {
      // `source` numbers the lanes of a, then those of b.
      const auto expect = [&](const std::string& expression, auto source) {
        Expect(expression, n, {a, b}, Gather(pool, 64, [&](int64_t i) {
                 const int lane = source(i % n);
                 return i - i % n + lane % n + lane / n * 64;
               }));
      };
      const auto scramble = [&](int l) { return (5 * l + 3) % (2 * n); };
      std::string indices;
      for (int l = 0; l < n; ++l)
        absl::StrAppend(&indices, l ? "," : "", scramble(l));
      expect("Shuffle<" + indices + ">(a, b)", scramble);
      expect(absl::StrCat("Splat<", n, ">(Lane(b, 1))"),
             [&](int) { return n + 1; });
      expect(absl::Substitute(
                 "Generate<$0, $1>([&](int l) { return Lane(a, l ^ 1); })",
                 NameOf(type), n),
             [](int l) { return l ^ 1; });
    }
  }
}

TEST_F(PreludeTest, RampsWrap) {
  for (const ElementType type : {kI8, kU16, kI32, kI64}) {
    const Tensor a = RandomTensor(type, {64}, 4);
    for (const int n : {2, 16, 64}) {
      Tensor expected = *Tensor::Allocate(type, {64});
      for (int i = 0; i < 64; ++i) {
        const int first = i - i % n;
        expected.SetInteger(
            i, a.GetInteger(first) + i % n * a.GetInteger(first + 1));
      }
      Expect(absl::StrCat("Ramp<", n, ">(Lane(a, 0), Lane(a, 1))"), n, {a},
             expected);
    }
  }
}

TEST_F(PreludeTest, IndicesDivideDownward) {
  for (const ElementType type : {kI32, kI64}) {
    const auto x = EdgeOperands(type, 2);
    Tensor quotient = *Tensor::Allocate(type, x[0].dims());
    Tensor rest = *Tensor::Allocate(type, x[0].dims());
    for (int64_t i = 0; i < rest.size(); ++i) {
      const absl::int128 a = x[0].GetInteger(i);
      const absl::int128 b = std::max<absl::int128>(x[1].GetInteger(i), 1);
      rest.SetInteger(i, (a % b + b) % b);
      quotient.SetInteger(i, (a - rest.GetInteger(i)) / b);
    }
    Expect("IndexFloorDiv(a, b)", 1, x, quotient);
    Expect("IndexMod(a, b)", 1, x, rest);
    Expect("IndexMin(a, b)", 1, x, Reference(x, Opcode::kMinimum));
    Expect("IndexMax(a, b)", 1, x, Reference(x, Opcode::kMaximum));
  }
}

TEST_F(PreludeTest, ScalarsOf128BitsCarryIntoTheHighWord) {
  const auto x = EdgeOperands(kU64, 2);
  Expect(
      "Convert<u64>(ShiftRightLogical(Multiply(Convert<i128>(a), "
      "MakeI128(0, b)), MakeI128(0, 64)))",
      1, x, Reference(x, Opcode::kMultiplyHigh));
  Expect(
      "CompareLT(Add(MakeI128(~0ull, a), Convert<i128>(Not(b))), "
      "Not(MakeI128(0, 0)))",
      1, x, Reference(x, Opcode::kCompare, {{"comparison_direction", "LT"}}));
}

// A page between two that can't be touched.
class FencedPage {
 public:
  FencedPage() { mprotect(begin(), size_, PROT_READ | PROT_WRITE); }
  FencedPage(const FencedPage&) = delete;
  ~FencedPage() { munmap(mapping_, 3 * size_); }

  char* begin() const { return static_cast<char*>(mapping_) + size_; }
  char* end() const { return begin() + size_; }

 private:
  const size_t size_ = getpagesize();
  void* const mapping_ =
      mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

// The kernel loads lanes from p[0] into p[1], then stores p[2] over them.
void CheckMaskedMoves(KernelBatch::Kernel* kernel, ElementType type,
                      int lanes) {
  const FencedPage page;
  const int width = ByteWidth(type);
  const Tensor random = RandomTensor(type, {2, lanes}, 5);
  const std::string old(reinterpret_cast<char*>(random.data()), lanes * width);
  std::string fresh(reinterpret_cast<char*>(random.data()) + old.size(),
                    old.size());
  const int64_t bounds[] = {INT64_MIN,       -1,        0,     1,
                            lanes / 2,       lanes - 1, lanes, lanes + 1,
                            (1ll << 32) + 1, INT64_MAX};
  for (const int64_t first : bounds) {
    for (const int64_t end : bounds) {
      const int skipped = std::clamp<int64_t>(first, 0, lanes) * width;
      const int bytes = std::max<int>(
          std::clamp<int64_t>(end, 0, lanes) * width - skipped, 0);
      std::string expected(old.size(), 0);
      expected.replace(skipped, bytes, old, skipped, bytes);
      for (char* touched : {page.begin(), page.end() - bytes}) {
        old.copy(touched, bytes, skipped);
        std::string loaded(old.size(), 1);
        void* const buffers[] = {touched - skipped, loaded.data(),
                                 fresh.data()};
        const int64_t range[] = {first, end};
        kernel(buffers, range);
        ASSERT_EQ(loaded, expected) << first << " to " << end;
        ASSERT_EQ(std::string(touched, bytes), fresh.substr(skipped, bytes));
      }
    }
  }
}

TEST_F(PreludeTest, MaskedMovesTouchOnlyTheirLanes) {
  for (const ElementType type : kLayouts) {
    for (const int lanes : {2, 4, 8, 16, 32, 64}) {
      batch_.Add(absl::Substitute(
                     "StoreVector<kGlobal, false>(($0*)p[1], "
                     "LoadLanes<kGlobal, $1, false>(($0*)p[0], n[0], n[1]));\n"
                     "StoreLanes<kGlobal, false>(($0*)p[0], "
                     "LoadVector<kInput, $1, false>(($0*)p[2]), n[0], n[1]);\n",
                     NameOf(type), lanes),
                 [=](auto* kernel) { CheckMaskedMoves(kernel, type, lanes); });
    }
  }
}

TEST_F(PreludeTest, StreamingStoresTakeAnyAddress) {
  for (const ElementType type : kLayouts) {
    for (const int lanes : {2, 8, 16, 64}) {
      const Tensor source = RandomTensor(type, {lanes}, 6);
      const auto check = [=](KernelBatch::Kernel* kernel) {
        for (int offset = 0; offset < 64; offset += 8) {
          const Tensor actual = *Tensor::Zeros(kU8, {1024});
          const Tensor expected = *Tensor::Zeros(kU8, {1024});
          std::memcpy(expected.data() + offset, source.data(), source.bytes());
          void* const buffers[] = {actual.data() + offset, source.data()};
          kernel(buffers, nullptr);
          EXPECT_TRUE(actual == expected) << offset;
        }
      };
      batch_.Add(absl::Substitute("StoreStreaming<kGlobal, true>(($0*)p[0], "
                                  "LoadVector<kInput, $1, true>(($0*)p[1]));\n"
                                  "FinishStreaming();\n",
                                  NameOf(type), lanes),
                 check);
    }
  }
}

TEST_F(PreludeTest, FailKeepsTheSmallestCode) {
  batch_.Add("Fail((u32*)p[0], n[0]);\n", [](KernelBatch::Kernel* kernel) {
    uint32_t error = UINT32_MAX;
    void* const buffer = &error;
    for (const int64_t code : {9, 4, 7}) kernel(&buffer, &code);
    EXPECT_EQ(error, 4);
  });
}

}  // namespace
}  // namespace graft
