// The public API: the code in the manual, views of C++ arrays, and DLPack.

#include <cmath>
#include <complex>
#include <filesystem>
#include <thread>

#include "snippets/cpp-api.inc"
#include "tests/support/backends.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

constexpr ElementType kF32 = ElementType::kF32;

TEST(CppApiTest, SoftmaxRunsAtAnySize) {
  ASSERT_OK_AND_ASSIGN(const Executable softmax, CompileSoftmax());
  std::vector<float> x = {0, std::log(3.0F), 100, 100};
  const Tensor y = MakeTensor(kF32, {4}, {0, 0, 0, 0});
  ASSERT_OK(SoftmaxRows(softmax, 2, 2, x.data(), y.As<float>().data()));
  EXPECT_TRUE(
      TensorsMatch(y, MakeTensor(kF32, {4}, {0.25, 0.75, 0.5, 0.5}), 1e-6));
  ASSERT_OK(SoftmaxRows(softmax, 1, 4, x.data(), y.As<float>().data()));
  EXPECT_TRUE(TensorsMatch(y, MakeTensor(kF32, {4}, {0, 0, 0.5, 0.5}), 1e-6));
}

TEST(CppApiTest, DataStaysOnTheDevice) {
  ASSERT_OK_AND_ASSIGN(const Executable softmax, CompileSoftmax());
  ASSERT_OK_AND_ASSIGN(
      const Tensor y,
      SoftmaxTwice(softmax, MakeTensor(kF32, {1, 2}, {0, 100})));
  const double low = 1 / (1 + std::exp(1));
  EXPECT_TRUE(TensorsMatch(y, MakeTensor(kF32, {1, 2}, {low, 1 - low}), 1e-6));
}

TEST(CppApiTest, ACheckpointReplaysADraw) {
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> draws, DrawAndReplay());
  EXPECT_TRUE(TensorsMatch(draws[1], draws[0]));
  EXPECT_NE(draws[0].GetReal(0), draws[0].GetReal(1));
}

TEST(CppApiTest, AModelDescribesItself) {
  ASSERT_OK_AND_ASSIGN(const Executable model,
                       CompileModel(SourcePath("examples/model.mlir")));
  EXPECT_EQ(model.signature().inputs.back().name, "x");
  EXPECT_EQ(model.signature().outputs[0].type.ToString(), "f32[N, 3]");
  EXPECT_EQ(model.device().description, "4 threads");

  const float x[] = {0, 1, 2, 3};
  ASSERT_OK_AND_ASSIGN(
      const auto results,
      Predict(model, SourcePath("examples/weights.safetensors"),
              ViewOf(x, {1, 4})));
  ASSERT_OK_AND_ASSIGN(const auto in_order,
                       ReadNpz(SourcePath("examples/inputs.npz")));
  ASSERT_OK_AND_ASSIGN(
      const auto expected,
      model.Run({in_order[0].tensor.view(), in_order[1].tensor.view(),
                 ViewOf(x, {1, 4})}));
  EXPECT_EQ(results, expected);
}

TEST(CppApiTest, InputsGoByNameOrByUnambiguousKeys) {
  const Tensor one = Tensor::RealScalar(kF32, 1);
  NamedInputs inputs(Signature{.inputs = {{"p['a']", one.type(), one},
                                          {"q[0]", one.type(), one},
                                          {"q['0']", one.type()}}});
  EXPECT_TRUE(FailsWith(inputs.Views(), "no value for the input 'q['0']'"));
  EXPECT_TRUE(FailsWith(inputs.Set("q.0", one.view()), "no input 'q.0'"));
  EXPECT_TRUE(FailsWith(inputs.SetAll({{"a", one}}), "the pytree 'p' has"));
  const float data[] = {1, 2};
  ASSERT_OK(inputs.Set("q['0']", ViewOf(data, {2})));
  ASSERT_OK_AND_ASSIGN(const auto views, inputs.Views());
  EXPECT_EQ(views[0].data, one.data());
  EXPECT_EQ(views[2].data, data);
  EXPECT_EQ(views[2].dims, std::vector<int64_t>{2});
}

TEST(CppApiTest, TheManualsLoopHalves) {
  Builder b;
  const Value x = b.Input("x", "f32[N]");
#include "snippets/control-flow.inc"
  b.Output("y", last[0]);
  ASSERT_OK_AND_ASSIGN(const Executable halve,
                       Compile(std::move(b), {.backend = Backend::kReference}));
  const float data[] = {3, 2};
  ASSERT_OK_AND_ASSIGN(const auto results, halve.Run({ViewOf(data, {2})}));
  EXPECT_EQ(results[0], MakeTensor(kF32, {2}, {0.75, 0.5}));
}

using CudaApiTest = CudaTest;

TEST_F(CudaApiTest, TheManualsCallIsQueued) {
  ASSERT_OK_AND_ASSIGN(const Executable program, CompileSoftmax());
  const int64_t dims[] = {1, 2};
  ASSERT_OK_AND_ASSIGN(
      const DeviceTensor in,
      program.ToDevice(MakeTensor(kF32, {1, 2}, {5, 5}).view()));
  ASSERT_OK_AND_ASSIGN(const DeviceTensor out, program.Allocate(kF32, dims));
  void* const device_pointer = in.data.get();
  void* const stream = nullptr;
  const TensorView y = out.view();
#include "snippets/cuda.inc"
  ASSERT_OK(queued);
  ASSERT_OK_AND_ASSIGN(const Tensor result, program.ToHost(y));
  EXPECT_EQ(result, MakeTensor(kF32, {1, 2}, {0.5, 0.5}));
}

#ifdef __x86_64__
TEST(CppApiTest, TheManualsFileLoads) {
  if (!HasCuda()) GTEST_SKIP() << "it compiles for a GPU too";
  Builder b;
  b.Output("y", b.Constant(kF32, 2));
  ASSERT_OK_AND_ASSIGN(const Module module, std::move(b).Finish());
  const ScratchFolder folder;
  const std::filesystem::path old_folder = std::filesystem::current_path();
  std::filesystem::current_path(folder.Path(""));
#include "snippets/shipping.inc"
  std::filesystem::current_path(old_folder);
  ASSERT_OK(saved);
  ASSERT_OK(model);
  ASSERT_OK_AND_ASSIGN(const auto results, model->Run({}));
  EXPECT_EQ(results[0].GetReal(0), 2);
}
#endif

static_assert(ElementTypeOf<bool>() == ElementType::kBool);
static_assert(ElementTypeOf<int8_t>() == ElementType::kI8);
static_assert(ElementTypeOf<uint32_t>() == ElementType::kU32);
static_assert(ElementTypeOf<long long>() == ElementType::kI64);
static_assert(ElementTypeOf<double>() == ElementType::kF64);
static_assert(ElementTypeOf<std::complex<float>>() == ElementType::kC64);

int64_t CountThreads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"),
                       {});
}

TEST(CppApiTest, ACallKeepsToItsThreads) {
  Builder b;
  b.Output("y", Exp(b.Input("x", "f32[N]")));
  ASSERT_OK_AND_ASSIGN(
      const Executable exp,
      Compile(std::move(b), {.backend = Backend::kCpu, .threads = 3}));
  const Tensor x = RandomTensor(kF32, {1 << 20}, 1);
  const Tensor y = RandomTensor(kF32, {1 << 20}, 2);
  // A new thread has no team yet.
  std::thread([&] {
    const int64_t before = CountThreads();
    for (const int threads : {1, 2, 0}) {
      ASSERT_OK(exp.Run({x.view()}, {y.view()}, {.threads = threads}));
      EXPECT_EQ(CountThreads() - before, threads > 0 ? threads - 1 : 2);
    }
  }).join();
  EXPECT_TRUE(
      FailsWith(exp.Run({x.view()}, {y.view()}, {.threads = -1}), "threads"));
}

class DLPackTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(DLPackTest);

TEST_P(DLPackTest, ResultsStayOnTheDeviceAndOutliveTheProgram) {
  Builder b;
  b.Output("y", -b.Input("x", "f32[N, C]"));
  absl::StatusOr<Executable> program = Compile(std::move(b), options());
  ASSERT_OK(program);
  float data[] = {0, 1, 2, 3, 4};
  int64_t shape[] = {2, 2};
  const DLTensor host = {data,    {kDLCPU, 0},  2, {kDLFloat, 32, 1}, shape,
                         nullptr, sizeof(float)};
  ASSERT_OK_AND_ASSIGN(DLManagedTensor* const released,
                       SoftmaxOf(*program, host));
  const DLPackTensor result(released);
  EXPECT_EQ(result->dl_tensor.device.device_type,
            backend() == Backend::kCuda ? kDLCUDA : kDLCPU);
  EXPECT_EQ(result->dl_tensor.strides[0], 2);

  Builder other;
  other.Output("y", 10 * other.Input("x", "f32[N, C]"));
  program = Compile(std::move(other), options());
  ASSERT_OK(program);
  ASSERT_OK(RunDLPack(*program, {result->dl_tensor}, {host}));
  EXPECT_EQ(std::vector(data, data + 5),
            (std::vector<float>{0, -10, -20, -30, -40}));
}

TEST(DLPackViewTest, BorrowsWhatIsDenseAndRefusesTheRest) {
  const DeviceInfo gpu = {MemoryKind::kDevice, 1};
  uint16_t data[6] = {};
  int64_t shape[] = {2, 1, 3};
  int64_t strides[] = {3, 99, 1};
  const DLTensor good = {data,  {kDLCUDA, 1}, 3, {kDLBfloat, 16, 1},
                         shape, strides};
  ASSERT_OK_AND_ASSIGN(const TensorView view, FromDLPack(good, gpu));
  EXPECT_EQ(view.data, data);
  EXPECT_EQ(view.element, ElementType::kBF16);
  EXPECT_EQ(view.memory, MemoryKind::kDevice);
  EXPECT_TRUE(FailsWith(FromDLPack(good, {}), "runs on the host"));

  static int64_t other[] = {1, -1, 2};
  const std::pair<void (*)(DLTensor&), const char*> faults[] = {
      {[](DLTensor& t) { t.device.device_id = 0; }, "runs on GPU 1"},
      {[](DLTensor& t) { t.device.device_type = kDLROCM; }, "device type 10"},
      {[](DLTensor& t) { t.dtype.lanes = 2; },
       "code 4 with 16 bits and 2 lanes"},
      {[](DLTensor& t) {
         t.dtype = {kDLInt, 128, 1};
       },
       "128 bits"},
      {[](DLTensor& t) { t.ndim = -1; }, "rank is -1"},
      {[](DLTensor& t) { t.shape = nullptr; }, "shape is null"},
      {[](DLTensor& t) { t.shape = other; }, "negative"},
      {[](DLTensor& t) { t.strides = other; }, "[1, -1, 2] are not dense"},
  };
  for (const auto& [spoil, message] : faults) {
    DLTensor tensor = good;
    spoil(tensor);
    EXPECT_TRUE(FailsWith(FromDLPack(tensor, gpu), message));
  }
}

}  // namespace
}  // namespace graft
