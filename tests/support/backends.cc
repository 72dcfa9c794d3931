#include "tests/support/backends.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "graft/backends/cuda/device.h"

namespace graft {
namespace {

#ifdef GRAFT_EMULATOR_DIR
constexpr const char* kEmulatorFolder = GRAFT_EMULATOR_DIR;
#else
constexpr const char* kEmulatorFolder = nullptr;
#endif

// Asks in a child process, since a driver with no GPU would stay loaded.
bool HasGpu() {
  const pid_t child = fork();
  if (child == 0) _exit(OpenCudaDevice().ok() ? 0 : 1);
  int outcome = 1;
  return waitpid(child, &outcome, 0) == child && outcome == 0;
}

// A library that is loaded answers to its soname, so Graft finds these as it
// would through LD_LIBRARY_PATH.
class EmulatorUnlessGpu : public testing::Environment {
  void SetUp() override {
    if (!HasCuda() || HasGpu()) return;
    for (const char* name :
         {"/libcuda.so", "/libcublas.so", "/libcusolver.so", "/libnvrtc.so"}) {
      const std::string path = std::string(kEmulatorFolder) + name;
      ASSERT_NE(dlopen(path.c_str(), RTLD_NOW), nullptr) << dlerror();
    }
  }
};

[[maybe_unused]] const auto* const kEnvironment =
    testing::AddGlobalTestEnvironment(new EmulatorUnlessGpu);

}  // namespace

bool HasCuda() { return kEmulatorFolder != nullptr; }

Emulator* ActiveEmulator() {
  static Emulator* const emulator = []() -> Emulator* {
    void* driver = HasCuda() ? dlopen("libcuda.so.1", RTLD_NOW) : nullptr;
    void* get = driver != nullptr ? dlsym(driver, "GraftEmulator") : nullptr;
    if (get == nullptr) return nullptr;
    return reinterpret_cast<decltype(&GraftEmulator)>(get)();
  }();
  return emulator;
}

void CudaTest::SetUp() {
  if (!HasCuda()) GTEST_SKIP() << "this build has no CUDA backend";
}

void CudaTest::TearDown() {
  if (Emulator* emulator = ActiveEmulator()) {
    emulator->StopCounting();
    EXPECT_EQ(emulator->TakeFault(), "");
  }
}

void EmulatorTest::SetUp() {
  if (ActiveEmulator() == nullptr) GTEST_SKIP() << "the emulator is not in use";
}

std::string BackendTest::NameOfParameter(
    const testing::TestParamInfo<Backend>& info) {
  return info.param == Backend::kCuda  ? "cuda"
         : info.param == Backend::kCpu ? "cpu"
                                       : "reference";
}

void BackendTest::SetUp() {
  if (backend() == Backend::kCuda) CudaTest::SetUp();
}

}  // namespace graft
