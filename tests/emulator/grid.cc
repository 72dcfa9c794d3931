#include "tests/emulator/grid.h"

#include <algorithm>
#include <atomic>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "graft/ir/half.h"
#include "tests/emulator/error.h"
#include "tests/emulator/traffic.h"

namespace graft::emulator {
namespace {

using boost::context::fiber;
using boost::context::stack_context;

// Stacks are kept for the next fiber. Untouched pages cost nothing.
struct ReusedStacks {
  static std::vector<stack_context>& Spare() {
    static auto* const spare = new std::vector<stack_context>;
    return *spare;
  }
  static stack_context allocate() {
    if (Spare().empty()) {
      return boost::context::protected_fixedsize_stack(2 << 20).allocate();
    }
    const stack_context stack = Spare().back();
    Spare().pop_back();
    return stack;
  }
  static void deallocate(stack_context& stack) { Spare().push_back(stack); }
};

std::vector<int> Shuffled(int count, std::mt19937& random) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

struct Thread {
  enum State : uint8_t { kRunning, kAtBarrier, kAtShuffle, kDone };

  int id = 0;
  State state = kRunning;
  void* first_frame = nullptr;
  fiber paused;
  uint64_t barrier = 0;
  bool vote = false;
  // The operands and the result of a shuffle.
  unsigned mask = 0;
  unsigned offered = 0;
  int source_lane = 0;
  unsigned received = 0;
};

// A fiber runs one thread after another until one has to wait, and then belongs
// to that thread. So a kernel that never synchronises never switches stacks
// inside a block.
class GridRunner final : Hardware {
 public:
  GridRunner(const Grid& grid, GlobalMemory& memory, std::mt19937& random,
             KernelRun* run)
      : grid_(grid),
        global_(memory),
        random_(random),
        run_(run),
        threads_(grid.threads) {
    for (int id = 0; id < grid.threads; ++id) threads_[id].id = id;
  }

  CUresult RunBlock(int block) {
    block_ = block;
    shared_.StartBlock();
    unstarted_ = Shuffled(grid_.threads, random_);
    while (!unstarted_.empty()) GRAFT_RETURN_IF_FAILED(Resume(NewFiber()));
    for (std::vector<Thread*> ready;; ready.clear()) {
      GRAFT_RETURN_IF_FAILED(FinishShuffles(ready));
      if (ready.empty()) GRAFT_RETURN_IF_FAILED(FinishBarrier(ready));
      if (ready.empty()) break;
      std::shuffle(ready.begin(), ready.end(), random_);
      for (Thread* thread : ready) {
        current_ = thread;
        GRAFT_RETURN_IF_FAILED(Resume(std::move(thread->paused)));
      }
    }
    if (run_ != nullptr) traffic_.EndBlock(*run_);
    return CUDA_SUCCESS;
  }

 private:
  fiber NewFiber() {
    return {std::allocator_arg, ReusedStacks(), [this](fiber&& scheduler) {
              scheduler_ = std::move(scheduler);
              while (!unstarted_.empty()) {
                current_ = &threads_[unstarted_.back()];
                unstarted_.pop_back();
                grid_.kernel.entry(this, grid_.arguments.data());
                current_->state = Thread::kDone;
              }
              return std::move(scheduler_);
            }};
  }

  CUresult Resume(fiber worker) {
    fiber paused = std::move(worker).resume();
    current_->paused = std::move(paused);
    if (fault_ == CUDA_SUCCESS) return fault_;
    return FailIn(*current_, fault_, LatestExplanation());
  }

  void Pause(Thread::State state) {
    current_->state = state;
    scheduler_ = std::move(scheduler_).resume();
  }

  // After a fault the thread is never resumed, only unwound.
  void StopIfFailed(CUresult result) {
    fault_ = result;
    if (result != CUDA_SUCCESS) Pause(Thread::kRunning);
  }

  CUresult FailIn(const Thread& thread, CUresult code,
                  absl::string_view what) const {
    return Fail(code, absl::StrCat("kernel ", grid_.kernel.name, ", block ",
                                   block_, ", thread ", thread.id, ": ", what));
  }

  // Null for a lane past the end of the block.
  const Thread* LaneBeside(const Thread& thread, int lane) const {
    const int id = thread.id / kWarpSize * kWarpSize + lane;
    return id < grid_.threads ? &threads_[id] : nullptr;
  }

  // As on hardware, lanes that have exited are not waited for.
  bool WholeMaskIsWaiting(const Thread& thread) const {
    for (unsigned rest = thread.mask; rest != 0; rest &= rest - 1) {
      const Thread* other = LaneBeside(thread, __builtin_ctz(rest));
      if (other == nullptr || other->state == Thread::kDone) continue;
      if (other->state != Thread::kAtShuffle || other->mask != thread.mask) {
        return false;
      }
    }
    return true;
  }

  CUresult FinishShuffles(std::vector<Thread*>& ready) {
    for (Thread& thread : threads_) {
      if (thread.state != Thread::kAtShuffle || !WholeMaskIsWaiting(thread)) {
        continue;
      }
      const Thread* source = LaneBeside(thread, thread.source_lane);
      if (source == nullptr || source->state == Thread::kDone) {
        return FailIn(thread, CUDA_ERROR_LAUNCH_FAILED,
                      "a shuffle reads a lane that is not running");
      }
      thread.received = source->offered;
      ready.push_back(&thread);
    }
    return CUDA_SUCCESS;
  }

  CUresult FinishBarrier(std::vector<Thread*>& ready) {
    for (Thread& thread : threads_) {
      if (thread.state == Thread::kAtShuffle) {
        return FailIn(thread, CUDA_ERROR_LAUNCH_FAILED,
                      "divergent shuffle: a lane in its mask never comes");
      }
      if (thread.state == Thread::kAtBarrier) ready.push_back(&thread);
    }
    if (ready.empty()) return CUDA_SUCCESS;
    for (const Thread& thread : threads_) {
      if (thread.state == Thread::kDone ||
          thread.barrier != ready[0]->barrier) {
        return FailIn(*ready[0], CUDA_ERROR_LAUNCH_FAILED,
                      absl::StrCat("divergent barrier: thread ", thread.id,
                                   " never comes to it"));
      }
    }
    any_vote_ = std::any_of(threads_.begin(), threads_.end(),
                            [](const Thread& thread) { return thread.vote; });
    shared_.PassBarrier();
    return CUDA_SUCCESS;
  }

  // On x86-64 and Arm, a frame starts with the caller's, then a return address.
  uint64_t InstructionAt(void* frame) const {
    uint64_t hash = 0;
    while (frame != current_->first_frame) {
      void** const record = static_cast<void**>(frame);
      hash = (hash ^ hash >> 29 ^ reinterpret_cast<uint64_t>(record[1])) *
             0x9E3779B97F4A7C15;
      frame = record[0];
    }
    return hash;
  }

  uint64_t CheckedAddress(Memory memory, const void* pointer, int bytes,
                          void* frame) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    if ((address & (bytes - 1)) != 0) {
      StopIfFailed(
          Fail(CUDA_ERROR_MISALIGNED_ADDRESS,
               absl::StrCat("misaligned access of ", bytes, " bytes")));
    }
    if (run_ != nullptr && frame != nullptr) {
      traffic_.Record(current_->id, InstructionAt(frame),
                      memory == Memory::kShared, address, bytes);
    }
    return address;
  }

  void EnterKernel(void* frame) override { current_->first_frame = frame; }
  int BlockId() override { return block_; }
  int ThreadId() override { return current_->id; }

  bool Barrier(bool vote, void* frame) override {
    current_->vote = vote;
    current_->barrier = InstructionAt(frame);
    Pause(Thread::kAtBarrier);
    return any_vote_;
  }

  unsigned WordOfLane(unsigned mask, unsigned word, int lane) override {
    lane &= kWarpSize - 1;
    if ((mask >> lane & mask >> current_->id % kWarpSize & 1) == 0) {
      StopIfFailed(Fail(CUDA_ERROR_LAUNCH_FAILED,
                        "a shuffle's mask lacks its own lane or its source"));
    }
    current_->mask = mask;
    current_->offered = word;
    current_->source_lane = lane;
    Pause(Thread::kAtShuffle);
    return current_->received;
  }

  void* SharedArray(const void* key, int bytes) override {
    return reinterpret_cast<void*>(shared_.ArrayFor(key, bytes));
  }

  void Read(Memory memory, const void* pointer, void* word, int bytes,
            void* frame) override {
    const uint64_t address = CheckedAddress(memory, pointer, bytes, frame);
    if (memory == Memory::kShared) {
      return StopIfFailed(shared_.Read(current_->id, address, word, bytes));
    }
    char* data = nullptr;
    StopIfFailed(global_.Access(memory, /*write=*/false, address, bytes, data));
    std::memcpy(word, data, bytes);
  }

  void Write(Memory memory, void* pointer, const void* word, int bytes,
             void* frame) override {
    const uint64_t address = CheckedAddress(memory, pointer, bytes, frame);
    if (memory == Memory::kShared) {
      return StopIfFailed(shared_.Write(current_->id, address, word, bytes));
    }
    char* data = nullptr;
    StopIfFailed(global_.Access(memory, /*write=*/true, address, bytes, data));
    std::memcpy(data, word, bytes);
  }

  // The host may write it at any time.
  unsigned ReadHostWord(const volatile unsigned* pointer) override {
    char* data = nullptr;
    StopIfFailed(global_.Find(reinterpret_cast<uint64_t>(pointer),
                              sizeof(unsigned), data));
    return std::atomic_ref(*reinterpret_cast<unsigned*>(data)).load();
  }

  void AtomicMin(unsigned* pointer, unsigned value) override {
    unsigned least = 0;
    Read(Memory::kGlobal, pointer, &least, sizeof(least), nullptr);
    least = std::min(least, value);
    Write(Memory::kGlobal, pointer, &least, sizeof(least), nullptr);
  }

  float HalfBitsToFloat(uint16_t bits) override {
    return static_cast<float>(HalfToDouble(ElementType::kF16, bits));
  }
  uint16_t FloatToHalfBits(float x) override {
    return HalfFromDouble(ElementType::kF16, x);
  }

  const Grid& grid_;
  GlobalMemory& global_;
  std::mt19937& random_;
  KernelRun* run_;
  SharedMemory shared_;
  Traffic traffic_;
  int block_ = 0;
  bool any_vote_ = false;  // At the latest barrier.
  CUresult fault_ = CUDA_SUCCESS;
  std::vector<int> unstarted_;
  Thread* current_ = nullptr;
  fiber scheduler_;
  std::vector<Thread> threads_;
};

}  // namespace

CUresult RunGrid(const Grid& grid, GlobalMemory& memory, std::mt19937& random,
                 EmulatorCounts* counts) {
  KernelRun run = {grid.kernel.name, grid.blocks, grid.threads};
  GridRunner runner(grid, memory, random, counts != nullptr ? &run : nullptr);
  CUresult result = CUDA_SUCCESS;
  for (const int block : Shuffled(grid.blocks, random)) {
    result = runner.RunBlock(block);
    if (result != CUDA_SUCCESS) break;
  }
  memory.EndKernel();
  if (counts != nullptr) counts->runs.push_back(std::move(run));
  return result;
}

}  // namespace graft::emulator
