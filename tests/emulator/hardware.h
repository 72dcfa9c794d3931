// What a kernel that is compiled for the CPU sees of the emulator. This text
// also starts that kernel's source, so it includes nothing.

#ifndef GRAFT_TESTS_EMULATOR_HARDWARE_H_
#define GRAFT_TESTS_EMULATOR_HARDWARE_H_

namespace graft::emulator {

// In the order of the prelude's Space.
enum class Memory { kInput, kGlobal, kShared };

// Each call is made by the running thread. `frame` is the caller's stack frame:
// the chain of return addresses above it tells one instruction from another.
class Hardware {
 public:
  virtual void EnterKernel(void* frame) = 0;
  virtual int BlockId() = 0;
  virtual int ThreadId() = 0;
  // Returns whether any thread of the block has voted true.
  virtual bool Barrier(bool vote, void* frame) = 0;
  virtual unsigned WordOfLane(unsigned mask, unsigned word, int lane) = 0;
  // `key` is an address that stands for the array's declaration.
  virtual void* SharedArray(const void* key, int bytes) = 0;
  virtual void Read(Memory memory, const void* address, void* word, int bytes,
                    void* frame) = 0;
  virtual void Write(Memory memory, void* address, const void* word, int bytes,
                     void* frame) = 0;
  virtual unsigned ReadHostWord(const volatile unsigned* address) = 0;
  virtual void AtomicMin(unsigned* address, unsigned value) = 0;
  virtual float HalfBitsToFloat(unsigned short bits) = 0;
  virtual unsigned short FloatToHalfBits(float x) = 0;

 protected:
  ~Hardware() = default;
};

// Runs one thread of a kernel.
using KernelEntry = void(Hardware* hardware, void* const* arguments);

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_HARDWARE_H_
