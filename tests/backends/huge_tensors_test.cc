// Tensors and loops whose positions don't fit in 31 or 32 bits.

#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "graft/ir/indexing_ops.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

TEST(HugeLoopTest, CountsPastThirtyOneBits) {
  constexpr int64_t kCount = 2'200'000'003;
  const auto sum = [](Builder& b, const Values&) {
    return Values{Sum(b.Iota(Type::Ranked(kI64, {kCount}), 0), {0})};
  };
  ASSERT_OK_AND_ASSIGN(const auto y,
                       RunProgram({}, sum, {.backend = Backend::kCpu}));
  EXPECT_EQ(y[0].GetInteger(0), kCount * (kCount - 1) / 2);
}

class HugeTensorTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(HugeTensorTest);

// Only the pages of two rows are ever touched, but the interpreter copies all.
TEST_P(HugeTensorTest, OffsetsPassThirtyTwoBits) {
  GRAFT_SKIP_IF_SLOW(backend() == Backend::kReference);
  constexpr int64_t kRows = 131073;
  constexpr int64_t kColumns = 32768;
  const auto last_row = [](Builder&, const Values& x) {
    const Index& rows = x[0].dims()[0];
    return Values{Slice(x[0], {rows - 1, 0}, {rows, kColumns}),
                  DynamicSlice(x[0], {x[1], x[1]}, {1, kColumns})};
  };
  ASSERT_OK_AND_ASSIGN(
      const Executable copy,
      CompileProgram(
          {"u8[1, C]"}, [](Builder&, const Values& x) { return x; },
          options()));
  ASSERT_OK_AND_ASSIGN(const DeviceTensor x,
                       copy.Allocate(kU8, {kRows, kColumns}));
  const Tensor row = RandomTensor(kU8, {1, kColumns}, 1);
  TensorView end = row.view();
  end.data = static_cast<char*>(x.data.get()) + (kRows - 1) * kColumns;
  end.memory = x.memory;
  ASSERT_OK(copy.Run({row.view()}, {end}));
  const Tensor position = MakeTensor(kI32, {}, {kRows - 1});
  for (const char* type : {"u8[131073, 32768]", "u8[N, 32768]"}) {
    ASSERT_OK_AND_ASSIGN(const Executable f,
                         CompileProgram({type, "i32[]"}, last_row, options()));
    ASSERT_OK_AND_ASSIGN(const auto y, f.Run({x.view(), position.view()}));
    EXPECT_TRUE(TensorsMatch(y[0], row)) << type;
    EXPECT_TRUE(TensorsMatch(y[1], row)) << type;
  }
}

// Over 2^31 bytes, all zero but 1 at the start, 2 at position 2^31, and 4 at
// the end. Pages that are only read take no memory.
class Marked {
 public:
  static constexpr int64_t kRows = 65'537;
  static constexpr int64_t kColumns = 32'771;
  static constexpr int64_t kSize = kRows * kColumns;
  static constexpr int64_t kMiddle = int64_t{1} << 31;

  Marked() {
    bytes_[0] = 1;
    bytes_[kMiddle] = 2;
    bytes_[kSize - 1] = 4;
  }

  TensorView view() const { return {kU8, dims_, bytes_.get()}; }

 private:
  std::vector<int64_t> dims_ = {kRows, kColumns};
  std::unique_ptr<uint8_t[], void (*)(void*)> bytes_ = {
      static_cast<uint8_t*>(std::calloc(kSize, 1)), std::free};
};

absl::StatusOr<Tensors> RunOnMarked(const ProgramBody& body,
                                    const CompileOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(const Executable f,
                         CompileProgram({"u8[R, C]"}, body, options));
  return f.Run({Marked().view()});
}

TEST_P(HugeTensorTest, AReductionMeetsEveryElement) {
  GRAFT_SKIP_IF_SLOW(
      backend() == Backend::kReference ||
      (backend() == Backend::kCuda && ActiveEmulator() != nullptr));
  const ProgramBody sum = [](Builder&, const Values& x) {
    return Values{Sum(x[0], {0, 1})};
  };
  ASSERT_OK_AND_ASSIGN(const Tensors y, RunOnMarked(sum, options()));
  EXPECT_EQ(y[0].GetInteger(0), 7);
}

TEST_P(HugeTensorTest, AMapWritesEveryElement) {
  GRAFT_SKIP_IF_SLOW(true);
  const ProgramBody add = [](Builder&, const Values& x) {
    return Values{x[0] + 8};
  };
  ASSERT_OK_AND_ASSIGN(const Tensors y, RunOnMarked(add, options()));
  const absl::Span<uint8_t> bytes = y[0].As<uint8_t>();
  EXPECT_EQ(std::exchange(bytes[0], 8), 9);
  EXPECT_EQ(std::exchange(bytes[Marked::kMiddle], 8), 10);
  EXPECT_EQ(std::exchange(bytes[Marked::kSize - 1], 8), 12);
  // Each equals the next.
  EXPECT_EQ(std::memcmp(bytes.data(), bytes.data() + 1, Marked::kSize - 1), 0);
}

}  // namespace
}  // namespace graft
